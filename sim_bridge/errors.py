"""Kept apart from the protocol, so that catching it imports nothing."""


class SimulatorError(Exception):
    """A simulator cannot do what was asked. The message is for the user."""
