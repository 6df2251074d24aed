"""The bare limit, which is the least work that any press of the sorting bundle could do.

One process calls the body, checks the claims, and encodes, hashes and appends each trace.
"""

import json
import sys
from importlib import import_module

from blake3 import blake3

sys.path.insert(0, "bundle/body")
solve = import_module("sorter").solve

with open("setups.jsonl") as setups, open("bare.jsonl", "wb") as traces:
    for line in setups:
        given = json.loads(line)
        out = solve(given)
        assert all(a <= b for a, b in zip(out, out[1:]))  # noqa: B905, RUF007  (the claim, as written)
        assert sorted(out) == sorted(given["xs"])
        trace = json.dumps({"out": out}).encode()
        traces.write(b"%b %b\n" % (blake3(trace).hexdigest().encode(), trace))
