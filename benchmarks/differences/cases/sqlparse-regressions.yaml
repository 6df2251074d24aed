repository: andialbrecht/sqlparse
use: held-out
application: false
cases:
  - name: backticks-beside-operator
    kind: regression
    commit: e9729390c0274392f2c1883f629e473a6914ce60
    mended_by: 165095be506dd1b0d4205ca4f240ce38957424da
    witness: |
      import sqlparse
      sqlparse.parse("SELECT `a`||`b`")[0].tokens[-1].value
  - name: in-as-comparison
    kind: regression
    commit: 28c4d4026e1d9389a99d8cd627c96fa360c17fc4
    mended_by: e9241945801808d1db7f76bdccbbe9a200042c37
    witness: |
      import sqlparse
      [type(token).__name__ for token in sqlparse.parse("a IN (1, 2)")[0].tokens]
  - name: begin-transaction
    kind: regression
    commit: 1a3bfbd50b82c05d9adcc51bacba059671dc1bc7
    mended_by: 5ca50a2ee9b39e9efeea33e01f132d628144fb69
    witness: |
      import sqlparse
      sqlparse.split("BEGIN TRANSACTION; SELECT 1; COMMIT; SELECT 2;")
  - name: dollar-quote-in-string
    kind: regression
    commit: d1d80602741f77ec78e5a04ce4719244cf32352e
    mended_by: 519e41698a172add8aa7b54ab4e94daad0af213e
    witness: |
      import sqlparse
      [token.value for token in sqlparse.parse("SELECT '$t$' FROM t, $t$x$t$")[0].flatten()]
