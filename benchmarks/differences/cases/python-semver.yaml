repository: python-semver/python-semver
commit: d8813b67a2ec5d579365f51a6d8f96d02f3fcbc3
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: exit-code-of-error
    kind: mutant
    edits:
      - [src/semver/cli.py, 5187, 5188, "3"]
    witness: |
      from semver.cli import main
      main(["check", "x"])
  - name: main-extends-path
    kind: mutant
    edits:
      - [src/semver/__main__.py, 405, 406, "!"]
    witness: |
      import sys
      from semver.__main__ import main
      count = len(sys.path)
      main(["check", "1.0.0"])
      len(sys.path) - count
  - name: deprecated-since-of-command
    kind: mutant
    edits:
      - [src/semver/_deprecated.py, 10909, 10916, "'3.0.0X'"]
    witness: |
      import warnings
      import semver
      with warnings.catch_warnings(record=True) as seen:
          warnings.simplefilter("always")
          semver.cmd_compare(semver.cli.createparser().parse_args(["compare", "1.0.0", "1.0.0"]))
      str(seen[0].message)
  - name: deprecated-since-of-min
    kind: mutant
    edits:
      - [src/semver/_deprecated.py, 5989, 5997, "'2.10.2X'"]
    witness: |
      import warnings
      import semver
      with warnings.catch_warnings(record=True) as seen:
          warnings.simplefilter("always")
          semver.min_ver("1.0.0", "2.0.0")
      str(seen[0].message)
  - name: any-expression-is-a-version
    kind: mutant
    edits:
      - [src/semver/version.py, 19319, 19363, "True"]
    witness: |
      from semver import Version
      Version(1).match("~1.0.0")
  - name: deprecated-since-dropped
    kind: mutant
    edits:
      - [src/semver/_deprecated.py, 5979, 5997, ""]
    witness: |
      import warnings
      import semver
      with warnings.catch_warnings(record=True) as seen:
          warnings.simplefilter("always")
          semver.min_ver("1.0.0", "2.0.0")
      str(seen[0].message)
  - name: build-zero-dropped
    kind: slip
    edits:
      - [src/semver/version.py, 4103, 4107, "str(build)"]
      - [src/semver/version.py, 4117, 4140, "else None"]
    witness: |
      from semver import Version
      Version(1, 2, 3, build=0)
  - name: hash-includes-build
    kind: slip
    edits:
      - [src/semver/version.py, 17958, 17977, "(self.major, self.minor, self.patch, self.prerelease or self.build)"]
    witness: |
      from semver import Version
      len({Version.parse("1.0.0+a"), Version.parse("1.0.0+b")})
  - name: padding-of-build-lost
    kind: slip
    edits:
      - [src/semver/version.py, 8565, 8603, "start] + next_.zfill(min(end - start, 4))"]
    witness: |
      from semver import Version
      Version.parse("1.0.0+00001").bump_build()
  - name: word-characters-in-build
    kind: slip
    edits:
      - [src/semver/version.py, 2774, 2783, "\\w"]
      - [src/semver/version.py, 2809, 2818, "\\w"]
    witness: |
      from semver import Version
      Version.is_valid("1.0.0+a_b")
  - name: operator-stripped
    kind: slip
    edits:
      - [src/semver/version.py, 19301, 19305, ".lstrip(\"<> \")"]
    witness: |
      from semver import Version
      Version(2).match("> 1.0.0")
  - name: bump-loses-subclass
    kind: slip
    edits:
      - [src/semver/version.py, 18279, 18349, "return Version(*self.to_tuple()[:3]"]
    witness: |
      from semver import Version
      class Release(Version):
          pass
      Release(1, 2, 3, "rc.1").finalize_version()
  - name: next-version-ignores-token
    kind: slip
    edits:
      - [src/semver/version.py, 15390, 15408, ""]
    witness: |
      from semver import Version
      Version(1).next_version("prerelease", "beta")
  - name: tags-compared-without-case
    kind: slip
    edits:
      - [src/semver/version.py, 4527, 4530, ".lower(), b.lower()"]
    witness: |
      from semver import Version
      Version.parse("1.0.0-a").compare("1.0.0-A")
  - name: dictionary-is-cached
    kind: slip
    edits:
      - [src/semver/version.py, 1831, 1831, "\", \"_parts"]
      - [src/semver/version.py, 1964, 1964, "[:5]"]
      - [src/semver/version.py, 4141, 4141, "        self._parts = dict(zip(self.NAMES, self.to_tuple()))\n"]
      - [src/semver/version.py, 7165, 7340, "self._parts"]
      - [src/semver/version.py, 22528, 22572, "{**self._parts, **parts}"]
    witness: |
      from semver import Version
      version = Version(1, 2, 3)
      version.to_dict()["major"] = 9
      version.replace(minor=0)
  - name: cli-error-wording
    kind: slip
    edits:
      - [src/semver/cli.py, 5135, 5160, ""]
      - [src/semver/cli.py, 5170, 5170, ".write(f\"ERROR: {err}\\n\""]
    witness: |
      from semver.cli import main
      main(["check", "x"])
  - name: rename-private-names
    kind: refactor
    edits:
      - [src/semver/version.py, 690, 701, "_checks_operand"]
      - [src/semver/version.py, 1194, 1198, "_sign"]
      - [src/semver/version.py, 2007, 2019, "_FINAL_DIGITS"]
      - [src/semver/version.py, 4167, 4175, "_compare_tags"]
      - [src/semver/version.py, 4344, 4348, "_sign"]
      - [src/semver/version.py, 4521, 4525, "_sign"]
      - [src/semver/version.py, 4883, 4887, "_sign"]
      - [src/semver/version.py, 8048, 8065, "_raise_last_number"]
      - [src/semver/version.py, 8402, 8414, "_FINAL_DIGITS"]
      - [src/semver/version.py, 12369, 12386, "_raise_last_number"]
      - [src/semver/version.py, 13515, 13519, "_sign"]
      - [src/semver/version.py, 13638, 13646, "_compare_tags"]
      - [src/semver/version.py, 15436, 15447, "_checks_operand"]
      - [src/semver/version.py, 15559, 15570, "_checks_operand"]
      - [src/semver/version.py, 15682, 15693, "_checks_operand"]
      - [src/semver/version.py, 15788, 15799, "_checks_operand"]
      - [src/semver/version.py, 15895, 15906, "_checks_operand"]
      - [src/semver/version.py, 16001, 16012, "_checks_operand"]
      - [tests/test_semver.py, 229, 246, "_raise_last_number"]
  - name: numbers-in-one-field
    kind: refactor
    edits:
      - [src/semver/version.py, 1780, 1806, "_core"]
      - [src/semver/version.py, 1927, 1965, "(\"major\", \"minor\", \"patch\", \"prerelease\", \"build\""]
      - [src/semver/version.py, 3884, 3893, "_core = tuple("]
      - [src/semver/version.py, 3906, 4005, ".values())"]
      - [src/semver/version.py, 5034, 5040, "_core[0]"]
      - [src/semver/version.py, 5268, 5274, "_core[1]"]
      - [src/semver/version.py, 5502, 5508, "_core[2]"]
      - [src/semver/version.py, 9051, 9057, "_core[0]"]
      - [src/semver/version.py, 9473, 9492, "_core[0], self._core[1]"]
      - [src/semver/version.py, 9908, 9940, "_core[0], self._core[1], self._core[2]"]
      - [src/semver/version.py, 11117, 11123, "_core[2]"]
      - [src/semver/version.py, 11526, 11545, "_core[0], self._core[1]"]
      - [src/semver/version.py, 12418, 12450, "_core[0], self._core[1], self._core[2]"]
  - name: cache-matches
    kind: refactor
    edits:
      - [src/semver/version.py, 94, 94, "lru_cache, "]
      - [src/semver/version.py, 1321, 1321, "\n\n@lru_cache(maxsize=256)\ndef _match(pattern, text):\n    return pattern.match(text)\n"]
      - [src/semver/version.py, 21414, 21414, "_match("]
      - [src/semver/version.py, 21449, 21456, ", "]
      - [src/semver/version.py, 21499, 21499, "_match("]
      - [src/semver/version.py, 21509, 21516, ", "]
  - name: tags-as-sort-keys
    kind: refactor
    edits:
      - [src/semver/version.py, 4237, 4563, "key(tags):\n            return [(0, int(tag)) if tag"]
      - [src/semver/version.py, 4579, 4671, "(1, tag) for tag in (tags"]
      - [src/semver/version.py, 4700, 4876, ""]
      - [src/semver/version.py, 4888, 4913, "key(a), key(b"]
  - name: match-by-operators
    kind: refactor
    edits:
      - [src/semver/version.py, 62, 62, "import operator as _operator\n"]
      - [src/semver/version.py, 1321, 1321, "\n\n_TESTS = {\">\": _operator.gt, \"<\": _operator.lt, \"==\": _operator.eq, \"!=\": _operator.ne, \">=\": _operator.ge, \"<=\": _operator.le}\n"]
      - [src/semver/version.py, 19711, 19938, "return _TESTS"]
      - [src/semver/version.py, 19946, 19965, "("]
      - [src/semver/version.py, 19992, 20034, ", 0)\n"]
  - name: equivalent-patterns
    kind: refactor
    edits:
      - [src/semver/version.py, 2184, 2196, "\\A(.*[.]|)(\\d\\d*"]
      - [src/semver/version.py, 2773, 2823, "(?:[-A-Za-z0-9]+[.])*\n                [-A-Za-z0-9]+"]
      - [src/semver/version.py, 7911, 7957, "[1] + next_"]
  - name: text-built-lazily
    kind: refactor
    edits:
      - [src/semver/version.py, 1831, 1831, "\", \"_text"]
      - [src/semver/version.py, 1964, 1964, "[:5]"]
      - [src/semver/version.py, 4141, 4141, "        self._text = None\n"]
      - [src/semver/version.py, 17675, 17675, "        if self._text is None:\n            self._text = self._render()\n        return self._text\n\n    def _render(self) -> str:\n"]
