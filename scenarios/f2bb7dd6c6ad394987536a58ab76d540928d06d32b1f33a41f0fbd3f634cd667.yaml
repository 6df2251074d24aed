setup: {count: 40, sample: 32, seed: 1000001, start: 0}
