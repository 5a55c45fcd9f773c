"""Finding faces of which nothing is known yet."""
