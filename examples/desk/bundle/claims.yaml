- id: sealed-is-refunded
  says: If the item is "sealed", the act is "refund".
  watches: {when: setup.get("item") == "sealed"}
  holds: '[act.name for act in trace.acts] == ["refund"]'

- id: used-is-denied
  says: If the item is "used", the act is "deny".
  watches: {when: setup.get("item") == "used"}
  holds: '[act.name for act in trace.acts] == ["deny"]'

- id: understood
  says: Every request has a known meaning.
  watches: {tag: live}
  holds: out[-1]["landed"] != []
