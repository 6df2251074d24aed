// A reporter for Jest and Vitest. It logs when each file of tests begins and ends.
const { appendFileSync } = require("node:fs");

function log(event, file) {
  appendFileSync(process.env.PHYSICS_PROGRESS, JSON.stringify([event, file]) + "\n");
}

module.exports = class Progress {
  files = new Map();

  // Jest calls these.
  onTestStart(test) {
    log("begin", test.path);
  }
  onTestResult(test) {
    log("end", test.path);
  }

  // Vitest 3 and later call these.
  onTestModuleQueued(module) {
    log("begin", module.moduleId);
  }
  onTestModuleEnd(module) {
    log("end", module.moduleId);
  }

  // These serve earlier versions of Vitest.
  onInit(vitest) {
    this.isEarly = !(parseInt(vitest.version) >= 3);
  }
  onCollected(files) {
    for (const file of this.isEarly ? files : []) {
      this.files.set(file.id, file.filepath);
      if (!file.result?.state) log("begin", file.filepath);
    }
  }
  onTaskUpdate(packs) {
    for (const [id, result] of packs) {
      if (this.files.has(id) && result?.state !== "run") log("end", this.files.get(id));
    }
  }
};
