repository: astanin/python-tabulate
use: held-out
application: false
cases:
  - name: number-with-comma
    kind: regression
    commit: d2668bd13a3b1de704cce11838ca70616122ab38
    mended_by: f54543362c8bdef4bccb86b5ebf49d96f8b0551a
    witness: |
      from tabulate import tabulate
      tabulate([["1,000"], ["2.5"]])
  - name: wrapped-boolean-text
    kind: regression
    commit: 34dec68b54e36bfb61708acf58e15f7cffc0bbd3
    mended_by: 4042e61ea48be8621d8c73755703e26aa5e555ca
    witness: |
      from tabulate import tabulate
      tabulate([["True", "a"]], maxcolwidths=5)
  - name: cell-with-own-equality
    kind: regression
    commit: dab256d1f64da97720c1459478a3cc0a4ea7a91e
    mended_by: 8a269938678629b70cec4116701c4270da017979
    witness: |
      from tabulate import tabulate
      class Cell:
          def __eq__(self, other):
              raise ValueError("ambiguous")
          def __str__(self):
              return "cell"
      tabulate([[Cell()]])
