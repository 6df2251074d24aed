setup: {count: 40000, sample: 32, seed: 3000008, start: 0}
