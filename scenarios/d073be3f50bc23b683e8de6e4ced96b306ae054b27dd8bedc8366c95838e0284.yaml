setup: {count: 40000, sample: 32, seed: 3000001, start: 0}
