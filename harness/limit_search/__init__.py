"""Searches for where a network breaks: by severity, by distance, and without a warning."""
