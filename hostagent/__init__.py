"""Keeps sessions running, and working, on a headless Linux box."""

__version__ = "0.2.0"
