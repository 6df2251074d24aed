setup: {count: 40, sample: 32, seed: 1000002, start: 0}
