import re


def solve(given: dict[str, str]) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", given["title"].lower()))
