"""Types and helpers that every package shares."""
