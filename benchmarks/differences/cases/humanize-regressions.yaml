repository: python-humanize/humanize
use: held-out
application: false
cases:
  - name: size-of-float
    kind: regression
    commit: fb61d5aae902e4526cd733a90d7a96ecded11b0e
    mended_by: 11e62eeedb8990298c3612af82376dc2344d24f8
    witness: |
      import humanize
      humanize.naturalsize(1.5)
