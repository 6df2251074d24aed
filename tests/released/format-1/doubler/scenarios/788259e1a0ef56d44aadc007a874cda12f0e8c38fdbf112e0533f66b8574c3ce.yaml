setup: {"n": 1}
