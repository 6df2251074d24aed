"""Kept tests: earlier versions of tests, which go on running after they are edited."""
