"""The console, the overlay and the window."""
