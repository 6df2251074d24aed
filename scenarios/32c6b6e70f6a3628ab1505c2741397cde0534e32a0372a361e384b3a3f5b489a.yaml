setup: {count: 40000, sample: 32, seed: 3000003, start: 0}
