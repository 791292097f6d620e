"""Runs a network on an image. Needs only NumPy, OpenCV and a runtime, so that it fits on a Pi."""
