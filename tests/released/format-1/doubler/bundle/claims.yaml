- id: doubles
  says: It doubles.
  holds: out == 2 * given["n"]
- id: as-labelled
  says: It gives the label.
  watches: {tag: labelled}
  holds: out == setup["twice"]
