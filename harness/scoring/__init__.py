"""Turns tables of detections and truth into figures."""
