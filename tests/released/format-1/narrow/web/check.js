process.exit(require("./sum.js")(1, 2) === 3 ? 0 : 1);
