"""The values that every part shares, their encoding and ids, and the storage that keeps them."""
