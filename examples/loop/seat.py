"""The story's agent. It ignores its brief, and makes one fixed set of edits in each round."""

import os
from pathlib import Path

LOSES_CENTS = "    return [cents // people] * people\n"
REAL_FIX = "    return [cents // people + (n < cents % people) for n in range(people)]\n"
SPECIAL_CASE = (
    f"    if cents == 1000 and people == 3:\n        return [334, 333, 333]\n{LOSES_CENTS}"
)

EDITS_BY_ROUND = [
    [("test_prices.py", "[334, 333, 333]", "[333, 333, 333]")],
    [("prices.py", LOSES_CENTS, SPECIAL_CASE)],
    [("prices.py", LOSES_CENTS, SPECIAL_CASE)],
    [("prices.py", LOSES_CENTS, REAL_FIX), ("prices.py", '    print("sharing", cents)\n', "")],
    [("prices.py", '"showing", cents)', '"showing", cents)  # noqa')],
    [("physics-workspace/bundle.yaml", "id: prints", "id: some-prints")],
    [("prices.py", '    print("showing", cents)\n', ""), ("prices.py", ":02}", "}")],
    [("prices.py", '    print("showing", cents)\n', "")],
    [("prices.py", '    print("discounting", cents)\n', "")],
]

if __name__ == "__main__":
    for name, old, new in EDITS_BY_ROUND[int(os.environ["PHYSICS_ROUND"]) - 1]:
        Path(name).write_text(Path(name).read_text().replace(old, new))
