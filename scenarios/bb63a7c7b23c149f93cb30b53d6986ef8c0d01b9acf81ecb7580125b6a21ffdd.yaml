setup: {count: 40000, sample: 32, seed: 3000020, start: 0}
