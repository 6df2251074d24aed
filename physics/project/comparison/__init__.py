"""The one comparison of a change with its base, which review, click and check all make."""
