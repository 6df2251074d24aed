"""A counter of what the running contact has used, such as calls and tokens.

A carrier adds to it. The counts go to the ledger and not into the trace, so that equal behaviour
has one id whatever it cost.
"""

from collections import Counter

meter: Counter[str] = Counter()
