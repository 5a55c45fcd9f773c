"""The exceptions that livefeat raises for causes a user can mend. Each message is one line that names the cause."""


class LivefeatError(Exception):
    """The base of livefeat's own exceptions."""


class UsageError(LivefeatError):
    """A command's options do not go together."""


class InputError(LivefeatError):
    """A file, folder, camera or stream is missing or cannot be read."""


class OutputError(LivefeatError):
    """A result cannot be written, or would replace an earlier one."""


class ModelError(LivefeatError):
    """A model file is missing, damaged or from a newer release."""
