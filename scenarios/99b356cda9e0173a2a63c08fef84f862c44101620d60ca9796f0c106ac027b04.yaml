setup: {count: 40000, sample: 32, seed: 3000018, start: 0}
