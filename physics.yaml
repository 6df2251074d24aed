format: 1
bundle: examples/magicka/bundle
