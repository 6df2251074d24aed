setup: {count: 40000, sample: 32, seed: 3000014, start: 0}
