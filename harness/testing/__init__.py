"""What the pytest plugin loads once `--benchmark` is given."""
