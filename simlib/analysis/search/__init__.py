"""The fault search: which situations, one watched run, what can strike next, and the walk over all of it."""
