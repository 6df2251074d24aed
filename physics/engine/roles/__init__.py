"""What runs inside confined workers: one module for each role. Imports here must stay light."""
