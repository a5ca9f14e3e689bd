"""A job's progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.sse import EventSourceResponse
from sqlalchemy.exc import SQLAlchemyError

from gleaner_service.errors import REFUSALS
from gleaner_service.jobs import job_changes, read_job
from gleaner_service.requests import Id, JobId
from gleaner_service.rest.endpoints import context
from gleaner_service.views import Job

_ENDS: tuple[type[Exception], ...] = (*REFUSALS, SQLAlchemyError)

router = APIRouter(tags=["jobs"])


async def _admitted(http: Request, id: Annotated[Id, Path()]) -> JobId:
    """Once the stream has begun, it is too late for a status."""
    await asyncio.to_thread(read_job.admit, *context(http), JobId(id=id))
    return JobId(id=id)


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def watch_job(http: Request, job: Annotated[JobId, Depends(_admitted)]) -> AsyncIterator[Job]:
    """The job as it is, then whenever it changes. The stream ends when the job does.

    Least role: reader.
    """
    try:
        async for change in job_changes(*context(http), job):
            yield change
    except _ENDS:
        return  # A client that connects again is told why.
