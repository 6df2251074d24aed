"""Benchmarks that time whole processes. Run `python -m benchmarks` on an idle machine."""
