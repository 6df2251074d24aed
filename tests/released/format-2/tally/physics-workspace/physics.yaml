format: 2
bundle: ..
