"""What to simulate: the schema, its units, files and presets."""
