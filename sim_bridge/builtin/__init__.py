"""The built-in simulator, rendered offscreen."""
