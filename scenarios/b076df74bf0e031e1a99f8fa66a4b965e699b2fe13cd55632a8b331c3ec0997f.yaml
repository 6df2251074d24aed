setup: {count: 40000, sample: 32, seed: 3000006, start: 0}
