setup: {count: 40000, sample: 32, seed: 3000011, start: 0}
