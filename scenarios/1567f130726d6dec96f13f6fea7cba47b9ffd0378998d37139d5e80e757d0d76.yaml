setup: {count: 40000, sample: 32, seed: 3000013, start: 0}
