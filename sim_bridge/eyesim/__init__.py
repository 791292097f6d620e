"""EyeSim: its files, its TCP protocol, and a `Simulator` built on both."""
