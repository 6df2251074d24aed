hide: ["twice"]
setup: {"n": 21, twice: 42}
