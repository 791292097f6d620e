"""The ZeroMQ link to a simulator or a robot. docs/link-protocol.md has the messages."""
