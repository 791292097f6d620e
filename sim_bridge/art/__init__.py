"""Pictures drawn from a seed: sign faces, look-alikes and clutter."""
