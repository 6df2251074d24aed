format: 1
bundle: ..
