"""The machinery that the floor uses to press candidates, whatever the kind of their bodies.

- Start at `session`, which holds what one command shares and defines the `Evaluator` protocol.
- An `evaluation` takes one candidate through a press. It prepares a body with `bodies`, and makes
  one `attempt` or two, in `batches`. `contacts` reuses the traces that the ledger already has.
- `schedule` shares the cores among evaluations.
- `claim_workers` checks traces against claims, and `claim_cache` does that once for each trace.
  `derived` caches fixtures and expected values. `coverage` and `stability` add two more checks.
- `recording` writes the outcome to the ledger.
- `roles` is the code that runs inside the confined workers.
"""
