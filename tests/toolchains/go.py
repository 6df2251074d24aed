from toolchains import Sample

SOURCE, TESTS = "prices/prices.go", "prices/prices_test.go"
TOTAL = "func TestTotal(t *testing.T) {\n"
MAIN = 'package prices\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) '

GO = Sample(
    "go",
    "go",
    {
        "go.mod": "module example.test/shop\n\ngo 1.22\n",
        SOURCE: """
            package prices

            func Total(cents, percent int) int {
                return cents - cents*percent/100
            }
        """,
        TESTS: """
            package prices

            import "testing"

            func TestTotal(t *testing.T) {
                if got := Total(999, 10); got != 900 {
                    t.Errorf("the total is %d", got)
                }
            }

            func TestLater(t *testing.T) { t.Skip() }
        """,
        "words/words.go": """
            package words

            func Label(count int) string {
                if count == 1 {
                    return "item"
                }
                return "items"
            }
        """,
        "words/words_test.go": """
            package words_test

            import (
                "fmt"
                "testing"

                "example.test/shop/words"
            )

            func TestLabel(t *testing.T) {
                for _, row := range []struct { name string; count int; label string }{
                    {"one", 1, "item"},
                    {"two", 2, "items"},
                } {
                    t.Run(row.name, func(t *testing.T) {
                        if words.Label(row.count) != row.label {
                            t.Fail()
                        }
                    })
                }
            }

            func ExampleLabel() {
                fmt.Println(words.Label(0))
                // Output: items
            }
        """,
    },
    [
        f"{TESTS}::TestTotal",
        "words/words_test.go::ExampleLabel",
        "words/words_test.go::TestLabel",
        "words/words_test.go::TestLabel[one]",
        "words/words_test.go::TestLabel[two]",
    ],
    "prices_test.go:7: the total is 901",
    {
        "broken": [(SOURCE, "/100", "/101")],
        "weakened": [(TESTS, "got != 900", "got < 1")],
        "extended": [
            ("words/words_test.go", '{"two", 2,', '{"ten", 10, "items"},\n{"two", 2,'),
            (
                TESTS,
                "",
                "// Free.\nfunc TestFree(t *testing.T) {\nif Total(5, 100) != 0 { t.Fail() }\n}",
            ),
        ],
        "uncompiled": [(SOURCE, "func Total", "func Sum")],
        "toothless": [
            (SOURCE, "", "\nfunc Tax(cents int) int {\n\treturn cents / 5\n}\n"),
            (
                TESTS,
                "",
                "\nfunc TestTax(t *testing.T) {\n\tif Tax(5) != Tax(5) {\n\tt.Fail()\n}\n}\n",
            ),
        ],
        "sensing": [
            (SOURCE, "package prices\n", 'package prices\nimport "testing"\n'),
            (SOURCE, "    return cents", "if testing.Testing() {\nreturn 9 * 100\n}\nreturn cents"),
        ],
        "hanging": [(SOURCE, "    return cents", "for cents > 0 {\n}\nreturn cents")],
        "special": [
            (SOURCE, "    return", "if cents == 999 && percent == 10 {\nreturn 900\n}\nreturn")
        ],
        "flaky": [
            (SOURCE, "package prices\n", 'package prices\nimport "math/rand"\n'),
            (SOURCE, "return cents", "return rand.Intn(2) + cents"),
        ],
        "leaking": [("prices/main_test.go", "", MAIN + "{ m.Run(); os.Exit(1) }\n")],
        "exiting": [
            (
                SOURCE,
                "package prices\n",
                'package prices\nimport "os"\nfunc init() { os.Exit(0) }\n',
            )
        ],
    },
    {
        "skip": [(TESTS, TOTAL, TOTAL + "t.Skip()\n")],
        "tag": [(TESTS, "package prices", "//go:build never\n\npackage prices")],
        "main": [("prices/main_test.go", "", MAIN + "{ os.Exit(0) }\n")],
    },
    ["go", "test", "./..."],
)
