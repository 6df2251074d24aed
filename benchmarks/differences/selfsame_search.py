"""Run selfsame's `verify` and `fuzz` on one function after another, the likeliest first.

`peers.py` runs this file in its sandbox, under the project's interpreter. It calls what selfsame's
commands call, since the commands take functions in the order of their names and report only at the
end: under a time limit they would often not reach the change.

The argument is a JSON object with the folders `base` and `head`, and the changed `modules` and
`functions`. Each line of output is a JSON pair of a function and selfsame's verdict.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

from probe import capture, fuzz, replay  # type: ignore[import-not-found]

WORKER_S = 10
"""This replaces limits of 45 and 90 s, under which one call that hangs would use all the time."""


def main() -> None:
    """Record the suite's calls, and print verdicts until a function diverges."""
    job = json.loads(sys.argv[1])
    verdicts = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    fuzz._FUZZ_TIMEOUT = replay._WORKER_TIMEOUT = WORKER_S
    packages = sorted({module.partition(".")[0] for module in job["modules"]})
    calls = capture.capture_command(packages, [sys.executable, "-m", "pytest"], cwd=job["head"])
    nearby = [name for name in calls if name.partition("::")[0] in job["modules"]]
    for name in sorted(nearby or calls, key=lambda name: (name not in job["functions"], name)):
        compared = (job["base"], job["head"], {name: calls[name]}, name)
        verdict = "error"
        # A function that prints spoils the JSON which selfsame reads from its own workers.
        verdict = "error"
        with tempfile.NamedTemporaryFile() as report, contextlib.suppress(json.JSONDecodeError):
            replay.replay_paths(*compared, minimize=False, write_report=False, json_out=report.name)
            verdict = json.loads(Path(report.name).read_text())["results"][0]["verdict"]
        print(json.dumps([name, verdict]), file=verdicts)
        # `fuzz` alone would call a function whose parameters were reordered divergent.
        if verdict in ("equivalent", "unverifiable"):
            with contextlib.suppress(json.JSONDecodeError):
                # Each way of fuzzing tries arguments that the other does not.
                if any(fuzz.fuzz_paths(*compared, guided=guided) for guided in (False, True)):
                    verdict = "divergent"
                    print(json.dumps([name, verdict]), file=verdicts)
        if verdict == "divergent":
            return


if __name__ == "__main__":
    main()
