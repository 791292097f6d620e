"""Simulators behind one small protocol. Lengths are millimetres and angles degrees."""
