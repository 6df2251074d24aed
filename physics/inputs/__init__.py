"""Reading what people write: bundles, patches and files of setups."""
