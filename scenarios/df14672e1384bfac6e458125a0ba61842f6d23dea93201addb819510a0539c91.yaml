setup: {count: 40000, sample: 32, seed: 3000004, start: 0}
