setup: {count: 40000, sample: 32, seed: 3000010, start: 0}
