setup: {"n": 0}
