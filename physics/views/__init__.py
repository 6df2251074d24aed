"""Reading the record: finding things by id, showing them, and restoring bundles."""
