"""The engine keeps time, makes random draws and records a run. It knows no client and no server."""
