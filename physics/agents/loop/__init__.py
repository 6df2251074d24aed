"""A door for a night's work: it gives the head to seats, and clicks whatever they leave."""
