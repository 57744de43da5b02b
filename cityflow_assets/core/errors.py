"""Failures that a user can act on. They are shown as one sentence, never as a traceback."""


class CityflowError(Exception):
    """A mistake in the input or the request. The message names the cause."""
