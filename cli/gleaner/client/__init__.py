"""The Python client of a Gleaner server. It speaks REST, and answers with the API's own JSON."""

from gleaner.client.connection import Refused, RemoteError, Unreachable
from gleaner.client.project import Project
from gleaner.client.server import Client, JobFailed

__all__ = ["Client", "JobFailed", "Project", "Refused", "RemoteError", "Unreachable"]
