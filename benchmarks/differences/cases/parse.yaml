repository: r1chardj0n3s/parse
commit: 738447715c76f8ebc460b33320307faccafbc599
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: syslog-group-count
    kind: mutant
    edits:
      - [parse.py, 26133, 26134, "6"]
    witness: |
      from parse import parse
      parse("{:ts} {:d}", "Nov 21 10:21:36 7")
  - name: zone-names-compared
    kind: mutant
    edits:
      - [parse.py, 3768, 3769, "!"]
    witness: |
      from parse import FixedTzOffset
      FixedTzOffset(60, "a") == FixedTzOffset(60, "a")
  - name: microsecond-factor
    kind: mutant
    edits:
      - [parse.py, 5558, 5565, "1000001"]
    witness: |
      from parse import parse
      parse("{:tt}", "10:20:30.9999995")
  - name: repr-cut
    kind: mutant
    edits:
      - [parse.py, 12266, 12268, "18"]
    witness: |
      from parse import compile
      compile("a rather long format with {} in it")
  - name: september-number
    kind: mutant
    edits:
      - [parse.py, 4093, 4094, "10"]
    witness: |
      from parse import parse
      parse("{:tg}", "1-September-2020")
  - name: zero-flag-always-set
    kind: mutant
    edits:
      - [parse.py, 9562, 9567, "True"]
    witness: |
      from parse import extract_format
      extract_format("d", {})["zero"]
  - name: endpos-zero
    kind: slip
    edits:
      - [parse.py, 14934, 14994, ""]
      - [parse.py, 15040, 15040, " or len(string)"]
    witness: |
      from parse import search
      search("{:d}", "12", endpos=0)
  - name: fields-not-copied
    kind: slip
    edits:
      - [parse.py, 13875, 13878, ""]
      - [parse.py, 13955, 13958, ""]
    witness: |
      from parse import compile
      parser = compile("{a} {b}")
      parser.named_fields.pop()
      parser.parse("x y")
  - name: search-cache-ignores-types
    kind: slip
    edits:
      - [parse.py, 31281, 31281, "_SEARCHERS = {}\n\n\n"]
      - [parse.py, 32554, 32555, "key = (format, case_sensitive, tuple(extra_types or ()))\n    if key not in _SEARCHERS:\n        _SEARCHERS[key]"]
      - [parse.py, 32584, 32613, ", "]
      - [parse.py, 32640, 32641, "_SEARCHERS[key]"]
    witness: |
      from parse import search
      search("<{:T}>", "<1>", extra_types={"T": int})
      search("<{:T}>", "<1>", extra_types={"T": float})
  - name: dotall-lost-when-case-sensitive
    kind: slip
    edits:
      - [parse.py, 11696, 11727, ""]
      - [parse.py, 11744, 11796, "0 if case_sensitive else"]
    witness: |
      from parse import parse
      parse("a{}b", "a\nb", case_sensitive=True)
  - name: percent-by-multiplication
    kind: slip
    edits:
      - [parse.py, 3128, 3142, ".rstrip(\"%\")) * 0.01"]
    witness: |
      from parse import parse
      parse("{:%}", "35%")[0]
  - name: upper-case-prefix
    kind: slip
    edits:
      - [parse.py, 2373, 2376, "base = {\"b\": 2, \"o\": 8, \"x\": 16, \"X\": 16}.get("]
      - [parse.py, 2400, 2607, ", 10)"]
    witness: |
      from parse import parse
      parse("{:d}", "0B11")
  - name: findall-drops-endpos
    kind: slip
    edits:
      - [parse.py, 33964, 33972, "=pos"]
    witness: |
      from parse import findall
      list(findall("<{}>", "<a><b>", endpos=3))
  - name: fill-characters-escaped
    kind: slip
    edits:
      - [parse.py, 27766, 27768, ""]
    witness: |
      from parse import parse
      parse("{:$>}", "$$a")
  - name: rename-private-fields
    kind: refactor
    edits:
      - [parse.py, 3300, 3307, "_shift"]
      - [parse.py, 3460, 3467, "_shift"]
      - [parse.py, 3519, 3526, "_shift"]
      - [parse.py, 3792, 3799, "_shift"]
      - [parse.py, 3809, 3816, "_shift"]
      - [parse.py, 11539, 11550, "_specs"]
      - [parse.py, 11732, 11741, "_flags"]
      - [parse.py, 11785, 11794, "_flags"]
      - [parse.py, 11900, 11912, "_groups_so_far"]
      - [parse.py, 11930, 11947, "_converters"]
      - [parse.py, 12510, 12519, "_flags"]
      - [parse.py, 13142, 13151, "_flags"]
      - [parse.py, 15839, 15859, "_nest"]
      - [parse.py, 16873, 16890, "_converters"]
      - [parse.py, 16931, 16948, "_converters"]
      - [parse.py, 17330, 17347, "_converters"]
      - [parse.py, 17378, 17395, "_converters"]
      - [parse.py, 17770, 17790, "_nest"]
      - [parse.py, 20200, 20211, "_specs"]
      - [parse.py, 20439, 20450, "_specs"]
      - [parse.py, 20711, 20722, "_specs"]
      - [parse.py, 20950, 20962, "_groups_so_far"]
      - [parse.py, 21016, 21028, "_groups_so_far"]
      - [parse.py, 21128, 21140, "_groups_so_far"]
      - [parse.py, 21424, 21441, "_converters"]
      - [parse.py, 21769, 21781, "_groups_so_far"]
      - [parse.py, 21941, 21953, "_groups_so_far"]
      - [parse.py, 22118, 22130, "_groups_so_far"]
      - [parse.py, 22254, 22266, "_groups_so_far"]
      - [parse.py, 22397, 22409, "_groups_so_far"]
      - [parse.py, 22490, 22502, "_groups_so_far"]
      - [parse.py, 23003, 23015, "_groups_so_far"]
      - [parse.py, 23849, 23861, "_groups_so_far"]
      - [parse.py, 23959, 23971, "_groups_so_far"]
      - [parse.py, 24153, 24165, "_groups_so_far"]
      - [parse.py, 24303, 24315, "_groups_so_far"]
      - [parse.py, 24497, 24509, "_groups_so_far"]
      - [parse.py, 24647, 24659, "_groups_so_far"]
      - [parse.py, 24908, 24920, "_groups_so_far"]
      - [parse.py, 25018, 25030, "_groups_so_far"]
      - [parse.py, 25233, 25245, "_groups_so_far"]
      - [parse.py, 25343, 25355, "_groups_so_far"]
      - [parse.py, 25515, 25527, "_groups_so_far"]
      - [parse.py, 25633, 25645, "_groups_so_far"]
      - [parse.py, 25757, 25769, "_groups_so_far"]
      - [parse.py, 25866, 25878, "_groups_so_far"]
      - [parse.py, 26008, 26020, "_groups_so_far"]
      - [parse.py, 26117, 26129, "_groups_so_far"]
      - [parse.py, 27383, 27395, "_groups_so_far"]
  - name: cache-date-patterns
    kind: refactor
    edits:
      - [parse.py, 8403, 8403, "_DATE_PATTERNS = {}\n\n\n"]
      - [parse.py, 8748, 8754, "if format_ not in _DATE_PATTERNS:\n        _DATE_PATTERNS[format_] ="]
      - [parse.py, 8830, 8830, "\n    return _DATE_PATTERNS[format_]"]
  - name: base-from-table
    kind: refactor
    edits:
      - [parse.py, 1196, 1196, "_BASES = {\"b\": 2, \"B\": 2, \"o\": 8, \"O\": 8, \"x\": 16, \"X\": 16}\n\n\n"]
      - [parse.py, 1770, 1770, "sign = -1 "]
      - [parse.py, 1789, 1825, " else 1\n        "]
      - [parse.py, 1840, 1855, "int("]
      - [parse.py, 1865, 1986, "in \"+-\")"]
      - [parse.py, 2373, 2376, "base = _BASES.get("]
      - [parse.py, 2400, 2607, ", base)"]
  - name: equivalent-patterns
    kind: refactor
    edits:
      - [parse.py, 4946, 4952, "-|/|\\s"]
      - [parse.py, 16389, 16394, "([^\\]]{1,})\\"]
      - [parse.py, 16482, 16488, ""]
  - name: twelve-hour-clock
    kind: refactor
    edits:
      - [parse.py, 5727, 5727, "if H == 12:\n            H = 0 "]
      - [parse.py, 5741, 5998, "else H"]
  - name: expression-from-generator
    kind: refactor
    edits:
      - [parse.py, 17818, 17893, ""]
      - [parse.py, 18000, 18023, "return \"\".join([self._translate(piece) for piece"]
      - [parse.py, 18055, 18557, " if piece])\n\n    def _translate(self, piece):\n        if piece in (\"{{\", \"}}\"):\n            return \"\\\\\" + piece[0]\n        if piece.startswith(\"{\") and piece.endswith(\"}\"):\n            return self._handle_field(piece)\n        return REGEX_SAFETY.sub(r\"\\\\\\1\", piece"]
  - name: split-name-with-partition
    kind: refactor
    edits:
      - [parse.py, 16033, 16034, "basename, bracket, rest"]
      - [parse.py, 16043, 16103, "partition(\"[\")\n            "]
      - [parse.py, 16113, 16197, "bracket + rest"]
      - [parse.py, 19664, 19718, "name, _"]
      - [parse.py, 19735, 20089, "partition(\":\")\n"]
