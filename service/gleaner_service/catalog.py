"""Every operation, by name: what each adapter must serve."""

from gleaner_service import (  # noqa: F401
    batches,
    corrections,
    deletion,
    examinations,
    exports,
    finding,
    history,
    jobs,
    keys,
    models,
    normalising,
    overview,
    projects,
    recordings,
    resources,
    resumable,
    review,
    rounds,
    selecting,
    transcriptions,
    transcripts,
    unit_search,
)
from gleaner_service.operations import OPERATIONS

__all__ = ["OPERATIONS"]
