"""The search for uses of a Python project on which a change and its base behave differently.

It runs in a confined worker. A use is a **program**: a few statements that call public names.

1. `job.py` has pytest record programs from the tests, and starts a process for each side.
2. `search.py` runs them on both sides. `corpus.py` keeps those that did something new near the
   change, and `variation.py` makes more from those, with the modules named `*_changes.py`.
3. `comparing.py` and `fairness.py` say what counts as a difference. `findings.py` follows up on
   each suspect, and has `shrinking.py` make it small.
4. `witnesses.py` writes it for a person, and runs it again in fresh processes.

Every choice comes from a seeded generator and every limit is a count, so a search can be repeated.
"""
