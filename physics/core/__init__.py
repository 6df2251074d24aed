"""Frozen data, the one encoding, and ids. Nothing here touches a file or a process."""
