"""What must never reach the stores. A real desk would also take out names and addresses."""

import re

EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
LONG_NUMBER = re.compile(r"\+?\d(?:[ -]?\d){8,}")
"""Nine digits or more: a telephone or a card, and not a date or a price."""


def redact(text: str) -> str:
    return LONG_NUMBER.sub("[number]", EMAIL.sub("[email]", text))
