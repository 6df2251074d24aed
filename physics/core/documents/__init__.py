"""Reading the files that people write: text, YAML and JSON, with errors that name the line."""
