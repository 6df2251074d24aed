setup: {count: 40000, sample: 32, seed: 3000005, start: 0}
