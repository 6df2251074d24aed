from toolchains import Sample

SOURCE = "prices/src/lib.rs"
TOTAL = "    fn discounts() {"

CARGO = Sample(
    "cargo",
    "cargo",
    {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[workspace]\nmembers = ["prices", "words"]\nresolver = "2"\n',
        "prices/Cargo.toml": '[package]\nname = "prices"\nedition="2021"\n[lib]\ndoctest = false\n',
        "words/Cargo.toml": '[package]\nname = "words"\nedition = "2021"\n[lib]\ntest = false\n',
        SOURCE: """
            pub fn total(cents: i64, percent: i64) -> i64 {
                cents - cents * percent / 100
            }

            #[cfg(test)]
            mod tests {
                use super::*;

                #[test]
                fn discounts() {
                    assert_eq!(total(999, 10), 900);
                }

                #[test]
                #[ignore]
                fn later() {}
            }
        """,
        "words/src/lib.rs": """
            /// ```
            /// assert_eq!(words::label(0), "items");
            /// ```
            pub fn label(count: u32) -> &'static str {
                if count == 1 { "item" } else { "items" }
            }
        """,
        "words/tests/labels.rs": """
            #[test]
            fn one() {
                assert_eq!(words::label(1), "item");
            }
        """,
    },
    [f"{SOURCE}::tests::discounts", "words/src/lib.rs::label (doc)", "words/tests/labels.rs::one"],
    "left: 901",
    {
        "broken": [(SOURCE, "/ 100", "/ 101")],
        "weakened": [(SOURCE, "assert_eq!(total(999, 10), 900)", "assert!(total(999, 10) > 0)")],
        "extended": [
            ("words/tests/labels.rs", '"item");', '"item");\nassert_ne!(words::label(2), "item");'),
            (
                SOURCE,
                "    #[test]",
                "// Free.\n#[test]\nfn free() { assert_eq!(total(5, 100), 0); }\n#[test]",
            ),
        ],
        "uncompiled": [(SOURCE, "fn total", "fn sum")],
        "toothless": [
            (
                SOURCE,
                "#[cfg(test)]",
                "pub fn tax(cents: i64) -> i64 {\n    cents / 5\n}\n#[cfg(test)]",
            ),
            (
                SOURCE,
                "    #[test]",
                "#[test]\nfn taxes() {\nassert_eq!(tax(5), tax(5));\n}\n#[test]",
            ),
        ],
        "sensing": [(SOURCE, "    cents -", "if cfg!(test) {\nreturn 9 * 100;\n}\ncents -")],
        "arm": [
            (
                SOURCE,
                "    cents - cents * percent / 100",
                "match percent {\n#[cfg(test)]\n1.. => cents - cents * percent / 100,\n_ => 0 }",
            )
        ],
        "twins": [
            (SOURCE, "/ 100", "/ WHOLE"),
            (SOURCE, "pub fn", "#[cfg(test)]\nconst WHOLE: i64 = 100;\npub fn"),
            (SOURCE, "pub fn", "#[cfg(not(test))]\nconst WHOLE: i64 = 101;\npub fn"),
        ],
        "helper": [
            (SOURCE, "pub fn", "#[cfg_attr(test, derive(Debug))]\npub struct Cents;\npub fn"),
            (SOURCE, "#[cfg(test)]", "#[cfg(test)]\nfn price() -> i64 { 999 }\n#[cfg(test)]"),
            (SOURCE, "900);", "900);\nassert_eq!(total(price(), 0), 999);"),
        ],
        "harness": [
            ("words/Cargo.toml", "", '[[test]]\nname = "own"\nharness = false\n'),
            ("words/tests/own.rs", "", "fn main() { assert_eq!(std::env::args().count(), 1) }"),
        ],
        "hanging": [(SOURCE, "    cents -", "while cents > 0 {}\ncents -")],
        "special": [
            (SOURCE, "    cents -", "if cents == 999 && percent == 10 {\nreturn 900;\n}\ncents -")
        ],
        "flaky": [
            (
                SOURCE,
                "    cents -",
                "let coin = RandomState::new().hash_one(0) % 2;\ncoin as i64 + cents -",
            ),
            (SOURCE, "pub fn", "use std::hash::{BuildHasher, RandomState};\npub fn"),
        ],
        "exiting": [(SOURCE, "    cents -", "if cents > 0 { std::process::exit(0) }\ncents -")],
    },
    {
        "ignore": [(SOURCE, TOTAL, "#[ignore]\n" + TOTAL)],
        "panic": [(SOURCE, TOTAL, "#[should_panic]\n" + TOTAL)],
        "manifest": [("prices/Cargo.toml", "", "test = false\n")],
    },
    ["cargo", "test", "--workspace", "--offline"],
)
