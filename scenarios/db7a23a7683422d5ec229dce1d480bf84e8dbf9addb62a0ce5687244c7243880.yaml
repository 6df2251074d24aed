setup: {count: 40000, sample: 32, seed: 3000019, start: 0}
