setup: {count: 40000, sample: 32, seed: 3000000, start: 0}
