"""The alert: foresees, without truth, that a detector has failed on a frame."""
