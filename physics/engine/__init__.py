"""The machinery of the floor: workers for each job, batches, turns and caches."""
