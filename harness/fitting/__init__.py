"""Fits alerts. It runs on the host; `harness.alert` runs the fitted alert anywhere."""
