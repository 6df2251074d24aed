"""What the contact under way has used, such as calls and tokens.

A carrier adds to it. It goes to the ledger and not into the trace, so that equal behaviour has
one id whatever it cost.
"""

from collections import Counter

meter: Counter[str] = Counter()
