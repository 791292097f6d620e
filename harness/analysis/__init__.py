"""Intervals, verdicts, recommendations and histories."""
