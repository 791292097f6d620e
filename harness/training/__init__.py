"""Trains and exports MobileNet detectors. Needs the `train` extra."""
