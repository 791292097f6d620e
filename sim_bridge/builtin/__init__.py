"""The built-in simulator: MuJoCo, rendered offscreen."""
