"""Readers of EyeSim's scene, world, maze, robot, object and mesh files."""
