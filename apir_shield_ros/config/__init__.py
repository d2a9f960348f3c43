"""Parameter files, and the one description of each parameter."""
