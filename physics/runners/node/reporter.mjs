// A reporter for `node --test`. It writes one line of JSON for each event, and a last line that
// shows that the report is complete.
import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { inspect } from "node:util";

const KINDS = ["test:start", "test:pass", "test:fail", "test:stderr"];

// Return the text that says why a test failed.
function explain(error) {
  const cause = error?.cause ?? error;
  return typeof cause === "string" ? cause : (cause?.stack ?? inspect(cause));
}

// Node.js reports a file as if it were a test. Only these events arrive as they happen.
const PROGRESS = { "test:dequeue": "begin", "test:complete": "end", "test:pass": "end", "test:fail": "end" };

// Log that a file has begun or ended, so that one which hangs can be named.
function logProgress(type, { name, nesting, file }) {
  if (type in PROGRESS && nesting === 0 && resolve(name) === (file ?? name)) {
    appendFileSync(process.env.PHYSICS_PROGRESS, JSON.stringify([PROGRESS[type], name]) + "\n");
  }
}

export default async function* report(events) {
  for await (const { type, data } of events) {
    logProgress(type, data);
    if (!KINDS.includes(type)) continue;
    const { name, nesting, file, message, skip, todo, details } = data;
    yield JSON.stringify({
      type,
      name,
      nesting,
      file,
      message,
      skipped: skip !== undefined && skip !== false || todo !== undefined && todo !== false,
      kind: details?.type,
      ms: details?.duration_ms,
      failure: details?.error?.failureType,
      explanation: details?.error && explain(details.error),
    }) + "\n";
  }
  yield '{"type":"end"}\n';
}
