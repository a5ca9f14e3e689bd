"""Use cases: the plots of a round that searched for units, and the noise that it measured."""

from sqlalchemy import select

from gleaner_engine.unit_search.plots import plots
from gleaner_service.cursors import page_by_id
from gleaner_service.downloads import Download
from gleaner_service.errors import NotFound
from gleaner_service.jobs import find_job
from gleaner_service.operations import Call, operation
from gleaner_service.requests import JobId, Page
from gleaner_service.views import View
from gleaner_store.tables.rounds import NoiseRow


class DownloadPlot(JobId):
    name: str
    """`topologies.svg`, `confusions.svg` or `snr.svg`."""


class ListNoise(Page, JobId):
    pass


class Noise(View):
    """A recording's signal-to-noise ratio, by two estimates. Digital silence has neither."""

    audio: str
    channel: int
    role: str
    seconds: float
    nist_db: float | None
    wada_db: float | None


class NoiseLevels(View):
    items: list[Noise]
    next_cursor: str | None


@operation("reader")
def list_noise(call: Call, request: ListNoise) -> NoiseLevels:
    """Of every recording in a `unit-search` round, whose report holds only a sample. Other jobs have none."""
    query = select(NoiseRow).filter_by(round_id=request.id)
    rows, cursor = page_by_id(call.session, query, NoiseRow.number, request)
    items = [Noise.model_validate(row, from_attributes=True) for (row,) in rows]
    return NoiseLevels(items=items, next_cursor=cursor)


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
