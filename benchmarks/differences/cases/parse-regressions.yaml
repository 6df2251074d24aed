repository: r1chardj0n3s/parse
use: tuning
application: false
cases:
  - name: base-remembered
    kind: regression
    commit: 5b950872134888d549fe1a9938089bf0e2d84e83
    mended_by: 3cf6e15f836533d673ade028084ffc16e0369e6b
    witness: |
      from parse import compile, parse
      parser = compile("{:d}")
      parser.parse("0x12")
      parser.parse("12")
  - name: left-aligned-field
    kind: regression
    commit: 55467d28c2cf433c5fb5f4bafdd67a45803c879a
    mended_by: 421c19919fbca4c61ec20c2f8292d19d93eecbc8
    witness: |
      from parse import search
      search("{:<}", "foo")
