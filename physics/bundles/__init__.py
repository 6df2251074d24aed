"""Bundles of code that run on scenarios.

- `evaluator` presses such a bundle, with the fixtures that `worlds` builds.
- `setups` reads the inputs that become scenarios. `redaction` removes private text from them, and
  `answers` warns if they would show the body the right answer.
- `hunt` draws new setups and shrinks the red ones.
- `play` lets a seat step a contact by hand.
"""
