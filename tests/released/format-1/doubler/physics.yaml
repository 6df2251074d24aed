format: 1
bundle: bundle
