setup: {count: 40000, sample: 32, seed: 3000021, start: 0}
