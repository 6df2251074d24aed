carrier: process
build: sed s/FACTOR/2/ double.in > double.sh
entry: sh double.sh
hunt: {strategy: draws.setups, tags: [drawn]}
fresh: 2
