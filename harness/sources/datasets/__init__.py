"""A reader for each data set format."""
