"""Runs networks over sources: the plan, the accuracy pass and the latency pass."""
