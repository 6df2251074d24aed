repository: python-humanize/humanize
commit: c3a124cdeb272d7f63bc0aa66f79c6fbafd2fc6d
use: held-out
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: constant-i18n-27
    kind: mutant
    edits:
      - [src/humanize/i18n.py, 613, 613, "X"]
    witness: |
      import os, tempfile
      os.chdir(tempfile.mkdtemp())
      import humanize
      import pathlib, struct
      folder = pathlib.Path("hu_HU/LC_MESSAGES")
      folder.mkdir(parents=True, exist_ok=True)
      (folder / "humanize.mo").write_bytes(struct.pack("<7I", 0x950412DE, 0, 0, 28, 28, 0, 28))
      humanize.activate("hu_HU", ".")
      humanize.thousands_separator()
  - name: constant-i18n-36
    kind: mutant
    edits:
      - [src/humanize/i18n.py, 790, 790, "X"]
    witness: |
      import os, tempfile
      os.chdir(tempfile.mkdtemp())
      import humanize
      import pathlib, struct
      folder = pathlib.Path("pt_BR/LC_MESSAGES")
      folder.mkdir(parents=True, exist_ok=True)
      (folder / "humanize.mo").write_bytes(struct.pack("<7I", 0x950412DE, 0, 0, 28, 28, 0, 28))
      humanize.activate("pt_BR", ".")
      humanize.decimal_separator()
  - name: statement-i18n-97
    kind: mutant
    edits:
      - [src/humanize/i18n.py, 2549, 2571, "pass"]
    witness: |
      import os, tempfile
      os.chdir(tempfile.mkdtemp())
      import humanize
      import pathlib, struct
      folder = pathlib.Path("de_DE/LC_MESSAGES")
      folder.mkdir(parents=True, exist_ok=True)
      (folder / "humanize.mo").write_bytes(struct.pack("<7I", 0x950412DE, 0, 0, 28, 28, 0, 28))
      humanize.activate("de_DE", ".")
      humanize.deactivate()
      humanize.intcomma(1000)
  - name: constant-i18n-26
    kind: mutant
    edits:
      - [src/humanize/i18n.py, 600, 600, "X"]
    witness: |
      import os, tempfile
      os.chdir(tempfile.mkdtemp())
      import humanize
      import pathlib, struct
      folder = pathlib.Path("pt_BR/LC_MESSAGES")
      folder.mkdir(parents=True, exist_ok=True)
      (folder / "humanize.mo").write_bytes(struct.pack("<7I", 0x950412DE, 0, 0, 28, 28, 0, 28))
      humanize.activate("pt_BR", ".")
      humanize.thousands_separator()
  - name: constant-number-32
    kind: mutant
    edits:
      - [src/humanize/number.py, 689, 689, "X"]
    witness: |
      import humanize
      humanize.scientific(1e8)
  - name: constant-number-189
    kind: mutant
    edits:
      - [src/humanize/number.py, 4969, 4969, "X"]
    witness: |
      import humanize
      humanize.intword(10**27)
  - name: condition-i18n-88
    kind: mutant
    edits:
      - [src/humanize/i18n.py, 2262, 2289, "True"]
    witness: |
      import os, tempfile
      os.chdir(tempfile.mkdtemp())
      import humanize
      import pathlib, struct
      folder = pathlib.Path("de_DE/LC_MESSAGES")
      folder.mkdir(parents=True, exist_ok=True)
      (folder / "humanize.mo").write_bytes(struct.pack("<7I", 0x950412DE, 0, 0, 28, 28, 0, 28))
      humanize.activate("de_DE", ".")
      type(humanize.activate("de_DE", "elsewhere"))
  - name: zero-floor-is-ignored
    kind: slip
    edits:
      - [src/humanize/number.py, 13372, 13384, ""]
    witness: |
      import humanize
      humanize.clamp(-1, floor=0)
  - name: ordinal-of-absolute-value
    kind: slip
    edits:
      - [src/humanize/number.py, 2535, 2535, "tens, digit = divmod(abs(value) % 100, 10)\n    if tens == 1:\n        "]
      - [src/humanize/number.py, 2544, 2591, ""]
    witness: |
      import humanize
      humanize.ordinal(-1)
  - name: negative-number-indexes-words
    kind: slip
    edits:
      - [src/humanize/number.py, 8184, 8203, "value >= len(_APNUMBER_WORDS)"]
    witness: |
      import humanize
      humanize.apnumber(-2)
  - name: huge-metric-loses-precision
    kind: slip
    edits:
      - [src/humanize/number.py, 15127, 15127, "f\"{"]
      - [src/humanize/number.py, 15143, 15162, ")}{"]
      - [src/humanize/number.py, 15166, 15166, "}\""]
    witness: |
      import humanize
      humanize.metric(1.2345e40, "W", precision=5)
  - name: list-loses-its-last-item
    kind: slip
    edits:
      - [src/humanize/lists.py, 753, 828, "last = items.pop()"]
      - [src/humanize/lists.py, 833, 847, ""]
      - [src/humanize/lists.py, 864, 886, "map(str,"]
      - [src/humanize/lists.py, 892, 898, ")"]
      - [src/humanize/lists.py, 910, 924, "last!s"]
    witness: |
      import humanize
      items = ["a", "b", "c"]
      humanize.natural_list(items)
      items
  - name: unit-name-is-case-sensitive
    kind: slip
    edits:
      - [src/humanize/time.py, 3656, 3659, "minimum_unit"]
      - [src/humanize/time.py, 3668, 3718, "\"seconds\", \"milliseconds\", \"microseconds\""]
    witness: |
      import humanize
      humanize.naturaldelta(5, minimum_unit="SECONDS")
  - name: gnu-and-binary-swapped
    kind: slip
    edits:
      - [src/humanize/filesize.py, 1867, 1933, ""]
      - [src/humanize/filesize.py, 1959, 1965, " if binary "]
      - [src/humanize/filesize.py, 1969, 1997, " \"gnu\" if gnu else "]
    witness: |
      import humanize
      humanize.naturalsize(3000, binary=True, gnu=True)
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [src/humanize/time.py, 12835, 12851, ""]
      - [src/humanize/time.py, 12875, 12875, ", min_unit: Unit"]
      - [src/humanize/time.py, 14029, 14029, "return {*"]
      - [src/humanize/time.py, 14037, 14058, ", *(unit "]
      - [src/humanize/time.py, 14074, 14084, " "]
      - [src/humanize/time.py, 14092, 14094, "<"]
      - [src/humanize/time.py, 14103, 14171, ")}\n"]
      - [src/humanize/time.py, 16561, 16583, "suppress_set, min_unit"]
  - name: table-of-near-days
    kind: refactor
    edits:
      - [src/humanize/time.py, 10159, 10159, "abs("]
      - [src/humanize/time.py, 10169, 10222, ") <"]
      - [src/humanize/time.py, 10244, 10244, "(\"today\", "]
      - [src/humanize/time.py, 10254, 10299, ", "]
      - [src/humanize/time.py, 10311, 10311, "[delta.days])"]
  - name: divmod-for-years
    kind: refactor
    edits:
      - [src/humanize/time.py, 4207, 4232, ", "]
      - [src/humanize/time.py, 4239, 4239, "divmod("]
      - [src/humanize/time.py, 4249, 4251, ","]
      - [src/humanize/time.py, 4255, 4255, ")"]
      - [src/humanize/time.py, 5207, 5213, ""]
      - [src/humanize/time.py, 5230, 5234, "60 * 60"]
      - [src/humanize/time.py, 5860, 5860, "("]
      - [src/humanize/time.py, 5870, 5964, " and num_months):\n"]
  - name: rename-private-tables
    kind: refactor
    edits:
      - [src/humanize/number.py, 726, 744, "_RAISED"]
      - [src/humanize/number.py, 780, 797, "_ENDINGS"]
      - [src/humanize/number.py, 1009, 1027, "_special_float"]
      - [src/humanize/number.py, 1179, 1182, "return {"]
      - [src/humanize/number.py, 1187, 1229, "inf: \"+Inf\", -math.inf:"]
      - [src/humanize/number.py, 1236, 1254, "}.get"]
      - [src/humanize/number.py, 1260, 1312, ", \"\")"]
      - [src/humanize/number.py, 2355, 2373, "_special_float"]
      - [src/humanize/number.py, 2639, 2656, "_ENDINGS"]
      - [src/humanize/number.py, 3959, 3977, "_special_float"]
      - [src/humanize/number.py, 4196, 4214, "_special_float"]
      - [src/humanize/number.py, 6298, 6316, "_special_float"]
      - [src/humanize/number.py, 8055, 8073, "_special_float"]
      - [src/humanize/number.py, 9360, 9378, "_special_float"]
      - [src/humanize/number.py, 11205, 11223, "_special_float"]
      - [src/humanize/number.py, 11569, 11587, "_RAISED"]
      - [src/humanize/number.py, 13333, 13351, "_special_float"]
      - [src/humanize/number.py, 14968, 14986, "_special_float"]
  - name: cache-nearest-fraction
    kind: refactor
    edits:
      - [src/humanize/number.py, 123, 123, "import functools\n"]
      - [src/humanize/number.py, 8270, 8270, "@functools.lru_cache(maxsize=128)\ndef _nearest_ratio(part: float) -> tuple[int, int]:\n    import fractions\n\n    return fractions.Fraction(part).limit_denominator(10**3).as_integer_ratio()\n\n\n"]
      - [src/humanize/number.py, 9449, 9485, ""]
      - [src/humanize/number.py, 9520, 9535, "numerator, denominator = _nearest_ratio"]
      - [src/humanize/number.py, 9558, 9649, "\n"]
  - name: list-by-unpacking
    kind: refactor
    edits:
      - [src/humanize/lists.py, 700, 739, "*rest, last = map(str, "]
      - [src/humanize/lists.py, 744, 747, ""]
      - [src/humanize/lists.py, 753, 783, ""]
      - [src/humanize/lists.py, 793, 805, "', '.join(rest"]
      - [src/humanize/lists.py, 813, 927, "last}\" if rest else last\n"]
  - name: extract-size-system
    kind: refactor
    edits:
      - [src/humanize/filesize.py, 566, 566, "\n\ndef _system(gnu: bool, binary: bool):\n    if not gnu and not binary:\n        return suffixes[\"decimal\"], 10**3\n    return suffixes[\"gnu\" if gnu else \"binary\"], 2**10\n"]
      - [src/humanize/filesize.py, 1867, 2013, "suffix, "]
      - [src/humanize/filesize.py, 2020, 2028, "_system"]
      - [src/humanize/filesize.py, 2032, 2035, ","]
      - [src/humanize/filesize.py, 2043, 2053, ""]
