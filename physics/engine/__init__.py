"""What the floor works with, for any kind of body: workers, batches, a schedule and caches."""
