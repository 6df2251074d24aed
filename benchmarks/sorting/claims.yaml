- id: ascending
  says: The list never goes down.
  holds: all(a <= b for a, b in zip(out, out[1:]))

- id: same-items
  says: What comes out is what went in.
  holds: sorted(out) == sorted(given["xs"])
