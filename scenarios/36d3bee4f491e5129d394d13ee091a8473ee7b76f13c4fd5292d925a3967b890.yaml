setup: {count: 40000, sample: 32, seed: 3000007, start: 0}
