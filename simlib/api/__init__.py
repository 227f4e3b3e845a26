"""The public functions return results that show themselves. pandas and matplotlib load on first use."""
