setup: {count: 40000, sample: 32, seed: 3000024, start: 0}
