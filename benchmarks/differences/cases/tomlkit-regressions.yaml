repository: python-poetry/tomlkit
use: held-out
application: false
cases:
  - name: boolean-in-array
    kind: regression
    commit: a0c03c1e152194af788698ca70e0d01d06b156a5
    mended_by: 713443620b1ac52f0070144bcb88c844f963b1a8
    witness: |
      import tomlkit
      type(tomlkit.parse("a = [true]")["a"][0]).__name__
  - name: blank-line-before-table
    kind: regression
    commit: 5a61e5b5527a1649fdad46b17dee585d2237d041
    mended_by: d4e1ecda48c6b8ae772a46af07d2cb5781d7f2bd
    witness: |
      import tomlkit
      tomlkit.dumps({"a": {"b": {"c": 1}}, "d": 1})
  - name: integer-division
    kind: regression
    commit: e07f6a11d5272301682b6423b77be624bbab3cde
    mended_by: 1b2a53f2757fd3bacbf67158e78379d1b92558b3
    witness: |
      import tomlkit
      tomlkit.integer(3) / 2
