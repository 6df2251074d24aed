setup: {suite: "all"}
