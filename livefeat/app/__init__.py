"""The application: the threaded loop, batches and enrollment."""
