setup: {count: 40000, sample: 32, seed: 3000016, start: 0}
