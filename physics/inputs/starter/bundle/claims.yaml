# A claim says something about every run: `given` went in, and `out` came back.
- id: url-safe
  says: A slug is lower-case words joined by single hyphens.
  holds: re.fullmatch(r"([a-z0-9]+(-[a-z0-9]+)*)?", out)

- id: keeps-letters
  says: No letter or digit of the title is lost or invented.
  holds: out.replace("-", "") == re.sub(r"[^a-z0-9]", "", given["title"].lower())
