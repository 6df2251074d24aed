setup: {"n": 50}
