"""Why a use case refuses. Each adapter maps these, and the engine's `InputError`, to its own statuses."""


class NotFound(Exception):
    pass


class Conflict(Exception):
    """The request is sound, but not while things are as they are."""


class TooLarge(Exception):
    pass
