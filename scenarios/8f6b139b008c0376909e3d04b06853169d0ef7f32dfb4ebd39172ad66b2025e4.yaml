setup: {count: 4, replay: true, sample: 1, seed: 0, start: 0}
