"""Sources of frames with truth: scenarios, recordings and data sets."""
