setup: {"n": 7}
