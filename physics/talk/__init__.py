"""Bodies that are language models: their carrier, landing, live turns and residue."""
