repository: PyCQA/autoflake
commit: c51738a41b340ddf8c9600c1cbca3fb5a0302f69
use: tuning
application: true
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: letter-stripped-with-parentheses
    kind: mutant
    edits:
      - [autoflake.py, 14855, 14859, "'()X'"]
    witness: |
      from autoflake import fix_code
      fix_code("from os import (X_OK,\n    sep)\nX_OK\n")
  - name: config-option-ignored
    kind: mutant
    edits:
      - [autoflake.py, 46478, 46491, "'config_fileX'"]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      Path("a.py").write_text("import os\n")
      Path("my.cfg").write_text("[autoflake]\ncheck = true\n")
      sys.argv = ["autoflake", "--config", "my.cfg", "a.py"]
      autoflake.main()
  - name: third-party-import-not-spared
    kind: mutant
    edits:
      - [autoflake.py, 12428, 12432, "False"]
    witness: |
      from autoflake import fix_code
      fix_code("from zebra import (a,\n    b)\nb\n")
  - name: log-without-file-name
    kind: mutant
    edits:
      - [autoflake.py, 32947, 32957, ""]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      Path("a.py").write_text("import os\n")
      sys.argv = ["autoflake", "-v", "-i", "a.py"]
      autoflake.main()
  - name: false-means-true
    kind: mutant
    edits:
      - [autoflake.py, 39999, 40004, "True"]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      Path("setup.cfg").write_text("[autoflake]\ncheck = false\n")
      autoflake.merge_configuration_file({"files": ["a.py"]})[0]["check"]
  - name: missing-file-succeeds
    kind: mutant
    edits:
      - [autoflake.py, 49547, 49563, "pass"]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      sys.argv = ["autoflake", "missing.py"]
      autoflake.main()
  - name: lines-split-at-form-feed
    kind: slip
    edits:
      - [autoflake.py, 27970, 28000, ""]
      - [autoflake.py, 28035, 28049, "source.splitlines(True"]
    witness: |
      from autoflake import fix_code
      fix_code("\x0c\nimport os\nx = 1\n")
  - name: extra-imports-remembered
    kind: slip
    edits:
      - [autoflake.py, 3459, 3459, "\n\n_REMOVABLE = set(SAFE_IMPORTS)\n"]
      - [autoflake.py, 18155, 18223, "_REMOVABLE\n    imports.update"]
      - [autoflake.py, 18242, 18242, " or ()"]
    witness: |
      from autoflake import fix_code
      fix_code("import zebra\n", additional_imports=["zebra"])
      fix_code("import zebra\n")
  - name: skip-comment-needs-one-space
    kind: slip
    edits:
      - [autoflake.py, 2116, 2122, " "]
      - [autoflake.py, 2132, 2149, " skip_file"]
    witness: |
      from autoflake import fix_code
      fix_code("#  autoflake: skip_file\nimport os\n")
  - name: empty-tuple-call-dropped
    kind: slip
    edits:
      - [autoflake.py, 25515, 25561, "re.fullmatch(r\"(dict|list|set|tuple)\\(\\)\\s*\", value)"]
    witness: |
      from autoflake import fix_code
      fix_code("def f():\n    x = tuple()\n", remove_unused_variables=True)
  - name: star-names-without-case
    kind: slip
    edits:
      - [autoflake.py, 21986, 21986, ", key=str.lower"]
    witness: |
      from autoflake import fix_code
      fix_code("from m import *\na(B)\n", expand_star_imports=True)
  - name: on-and-off-refused
    kind: slip
    edits:
      - [autoflake.py, 41272, 41272, " and value.lower() in (\"true\", \"false\", \"yes\", \"no\", \"1\", \"0\")"]
      - [autoflake.py, 41312, 41317, "["]
      - [autoflake.py, 41330, 41338, "]"]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      Path("setup.cfg").write_text("[autoflake]\ncheck = on\n")
      autoflake.merge_configuration_file({"files": ["a.py"]})[1]
  - name: last-file-sets-exit-code
    kind: slip
    edits:
      - [autoflake.py, 49281, 49282, ""]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      os.mkdir("sub")
      Path("a.py").write_text("import os\n")
      Path("sub/b.py").write_text("")
      sys.argv = ["autoflake", "--check", "--quiet", "-j1", "-r", "."]
      autoflake.main()
  - name: init-file-by-suffix
    kind: slip
    edits:
      - [autoflake.py, 31209, 31273, "ignore_init_module_imports ="]
      - [autoflake.py, 31313, 31419, "filename.endswith(\"__init__.py\")"]
    witness: |
      import os
      import sys
      import tempfile
      from pathlib import Path
      import autoflake
      os.chdir(tempfile.mkdtemp())
      Path("my__init__.py").write_text("import os\n")
      sys.argv = ["autoflake", "--check", "--ignore-init-module-imports", "my__init__.py"]
      autoflake.main()
  - name: rename-private-functions
    kind: refactor
    edits:
      - [autoflake.py, 9639, 9658, "_is_before_comment"]
      - [autoflake.py, 9977, 9988, "_root_package"]
      - [autoflake.py, 10188, 10206, "_removable"]
      - [autoflake.py, 10430, 10441, "_root_package"]
      - [autoflake.py, 10470, 10485, "_bare_name"]
      - [autoflake.py, 12351, 12362, "_root_package"]
      - [autoflake.py, 12481, 12499, "_removable"]
      - [autoflake.py, 12959, 12978, "_is_before_comment"]
      - [autoflake.py, 13010, 13029, "_is_before_comment"]
      - [autoflake.py, 13680, 13695, "_bare_name"]
      - [autoflake.py, 13733, 13748, "_still_used"]
      - [autoflake.py, 15686, 15701, "_still_used"]
      - [autoflake.py, 16783, 16798, "_still_used"]
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [autoflake.py, 9659, 9674, "line: str, char"]
      - [autoflake.py, 9768, 9970, "return char in line.partition(\"#\")[0]"]
      - [autoflake.py, 12979, 12988, "line, \")\""]
      - [autoflake.py, 13030, 13040, "line, \"\\\\\""]
  - name: cache-tokenizing
    kind: refactor
    edits:
      - [autoflake.py, 1282, 1282, "import functools\n"]
      - [autoflake.py, 8687, 8787, "return not _tokenizes(line) or"]
      - [autoflake.py, 8824, 8824, ")\n\n\n@functools.lru_cache(maxsize=512)\ndef _tokenizes(text: str) -> bool:\n    try:\n        list(tokenize.generate_tokens(io.StringIO(text).readline)"]
      - [autoflake.py, 8888, 8888, "False\n    return "]
  - name: white-space-by-slices
    kind: refactor
    edits:
      - [autoflake.py, 28211, 28271, "return line[: -"]
      - [autoflake.py, 28289, 28357, "] if line.strip() else"]
      - [autoflake.py, 28436, 28459, "return line["]
      - [autoflake.py, 28478, 28591, ""]
  - name: equivalent-patterns
    kind: refactor
    edits:
      - [autoflake.py, 2010, 2023, "bpython3?"]
      - [autoflake.py, 2118, 2122, "+"]
      - [autoflake.py, 2134, 2151, "+skip_file(?!\\w)"]
      - [autoflake.py, 18864, 18905, "b(?:del|__all__)"]
  - name: diff-by-join
    kind: refactor
    edits:
      - [autoflake.py, 21603, 21675, "return {each.lineno: each for each"]
      - [autoflake.py, 21687, 21761, "}"]
      - [autoflake.py, 35049, 35234, "note "]
      - [autoflake.py, 35246, 35248, "\"\\"]
      - [autoflake.py, 35286, 35303, "\n    return \"\".join(row if row.endswith(newline) else row + note for row in diff)"]
  - name: one-branch-for-diffs
    kind: refactor
    edits:
      - [autoflake.py, 32355, 32405, "_show_diff(standard_out, filename, "]
      - [autoflake.py, 32420, 32463, ", "]
      - [autoflake.py, 32479, 32578, ""]
      - [autoflake.py, 32985, 33035, "_show_diff(standard_out, filename, "]
      - [autoflake.py, 33050, 33093, ", "]
      - [autoflake.py, 33109, 33208, ""]
      - [autoflake.py, 33532, 33532, "\n\ndef _show_diff(stream: IO[str], name: str, *versions: str) -> None:\n    old, new = (list(io.StringIO(text)) for text in versions)\n    stream.write(get_diff_text(old, new, name))\n"]
