repository: more-itertools/more-itertools
use: held-out
application: false
cases:
  - name: partition-without-predicate
    kind: regression
    commit: 111d6deb8080040f8ec28db32eeb44b61238d860
    mended_by: bf3b6673e4d28e19333464f5a662bef3bd564263
    witness: |
      import more_itertools
      [list(each) for each in more_itertools.partition(None, [0, 1])]
