"""An existing project, whose tests are its claims.

- Start at `evaluator`, which the organs call. It makes a `press` of each candidate.
- `runs` is the one way to run tests, and `cache` skips those that a change cannot affect.
- `comparison` decides what each failure means, for a review, a click and a check alike.
- `kept` has the earlier versions of tests, and `mutation` plants bugs to see what tests catch.
- `adoption` and `review` are the commands of those names, and `scratch` gives them a store.
"""
