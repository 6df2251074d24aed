setup: {count: 1000, replay: true, sample: 1, seed: 0, start: 5000}
