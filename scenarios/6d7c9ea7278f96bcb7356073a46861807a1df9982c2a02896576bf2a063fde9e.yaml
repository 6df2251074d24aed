setup: {count: 40000, sample: 32, seed: 3000023, start: 0}
