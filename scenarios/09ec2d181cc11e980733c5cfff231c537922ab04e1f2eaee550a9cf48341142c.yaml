setup: {count: 8, sample: 8, seed: 4000004, start: 16}
