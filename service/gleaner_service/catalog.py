"""Every operation, by name: what each adapter must serve."""

from gleaner_service import (  # noqa: F401
    batches,
    deletion,
    exports,
    jobs,
    keys,
    models,
    normalising,
    projects,
    recordings,
    resources,
    resumable,
    rounds,
    transcriptions,
    transcripts,
)
from gleaner_service.operations import OPERATIONS

__all__ = ["OPERATIONS"]
