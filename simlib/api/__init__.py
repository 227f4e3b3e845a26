"""Thin results that show themselves. Views, pandas and scipy load on first use."""
