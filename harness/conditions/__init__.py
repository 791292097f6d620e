"""Occlusion, lighting, weather and camera faults, applied to any frame."""
