import re


def redact(text):
    return re.sub(r"\S+@\S+", "[email]", text)
