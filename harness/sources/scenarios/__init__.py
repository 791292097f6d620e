"""Scripted scenes: their YAML files, and the episodes that a simulator renders from them."""
