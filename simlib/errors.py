"""The one error that users are meant to see."""


class LabError(ValueError):
    """Bad input. The message names the cause; the command line prints it and exits with status 2."""
