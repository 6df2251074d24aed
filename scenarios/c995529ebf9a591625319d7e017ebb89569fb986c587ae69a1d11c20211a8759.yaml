setup: {count: 40000, sample: 32, seed: 3000002, start: 0}
