setup: {count: 40000, sample: 32, seed: 3000012, start: 0}
