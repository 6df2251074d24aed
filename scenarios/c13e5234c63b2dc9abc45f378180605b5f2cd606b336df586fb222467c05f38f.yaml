setup: {count: 40000, sample: 32, seed: 3000015, start: 0}
