setup: {count: 40, sample: 32, seed: 1000000, start: 0}
