"""Finds networks by name or path, and works out a card for a model file that has none."""
