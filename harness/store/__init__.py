"""Result sets on disk, and the cache."""
