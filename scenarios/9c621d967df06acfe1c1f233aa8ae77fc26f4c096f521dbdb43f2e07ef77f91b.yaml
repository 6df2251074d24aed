setup: {count: 40000, sample: 32, seed: 3000022, start: 0}
