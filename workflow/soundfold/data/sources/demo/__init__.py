"""Seeded synthetic data, so that every shipped task runs offline."""
