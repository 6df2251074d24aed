"""Reading setups, the inputs that become scenarios, from JSON, YAML and CSV files."""
