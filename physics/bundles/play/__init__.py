"""Let a seat step a contact by hand. Start at `playing`, which holds one `branch` at a time."""
