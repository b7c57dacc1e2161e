"""Isolated events laid over backgrounds."""
