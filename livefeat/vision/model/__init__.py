"""The fitted parts of the method."""
