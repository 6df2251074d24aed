"""`physics check`: assert the invariants of the stores, without trusting any cache."""
