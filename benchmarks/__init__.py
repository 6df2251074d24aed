"""Whole-process timings of the floor. Run `python -m benchmarks` on an idle machine."""
