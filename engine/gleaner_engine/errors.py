"""The errors that a user can act on."""


class InputError(Exception):
    """Something the user gave can't be used. The message names it, the cause and what to do.

    Trying again with the same input fails the same way, so it is never retried.
    """
