setup: {count: 40000, sample: 32, seed: 3000017, start: 0}
