"""The commands, in a file for each task. Each imports its heavy parts only when it runs."""
