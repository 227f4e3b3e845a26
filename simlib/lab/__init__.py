"""The widgets. `simlib.Lab` is in app.py."""
