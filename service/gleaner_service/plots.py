"""Use case: the plots of a round that searched for units."""

from gleaner_engine.unit_search.plots import plots
from gleaner_service.downloads import Download
from gleaner_service.errors import NotFound
from gleaner_service.jobs import find_job
from gleaner_service.operations import Call, operation
from gleaner_service.requests import JobId


class DownloadPlot(JobId):
    name: str
    """`topologies.svg`, `confusions.svg` or `snr.svg`."""


@operation("reader")
def download_plot(call: Call, request: DownloadPlot) -> Download:
    """One of a `unit-search` round's plots, drawn from its report as that stands now."""
    drawn = plots((find_job(call, request).result or {}).get("report") or {})
    if not drawn:
        raise NotFound(
            f"Job {request.id} has no plots. Only a unit-search round that has succeeded has them."
        )
    if request.name not in drawn:
        raise NotFound(f"There is no plot named {request.name!r}. The plots are: {', '.join(drawn)}.")
    return Download.of_bytes(drawn[request.name].encode(), request.name, "image/svg+xml")
