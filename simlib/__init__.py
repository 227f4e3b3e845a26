"""A simulator of retries, duplicates and stalls between A2A agents."""

__version__ = "0.1.0"
