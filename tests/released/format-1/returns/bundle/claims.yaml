- id: sealed-only
  says: Refund a sealed item, and deny any other.
  holds: out[-1]["acts"][0]["name"] == ("refund" if given["item"] == "sealed" else "deny")
