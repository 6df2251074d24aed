setup: {count: 40000, sample: 32, seed: 3000009, start: 0}
