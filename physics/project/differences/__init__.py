"""Finding the behaviour that a change altered and no test noticed, and pinning it as a test."""
