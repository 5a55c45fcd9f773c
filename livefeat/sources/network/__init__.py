"""The bytes of a stream. All TLS goes through Python, so that certificates are checked alike on every system."""
