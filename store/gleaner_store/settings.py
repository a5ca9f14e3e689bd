"""Settings of the server and its workers, read from `GLEANER_` environment variables."""

from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from gleaner_engine.errors import InputError
from gleaner_engine.parallel import usable_cores
from gleaner_store.database import sqlite_url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GLEANER_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("gleaner", appauthor=False))
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None

    api_key: SecretStr | None = None
    allowed_hosts: str = ""
    """Host names with commas between them."""
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    max_upload_gb: float = Field(100, gt=0)
    max_upload_files: int = Field(100_000, gt=0)
    max_model_gb: float = Field(2, gt=0)

    cores: int = Field(default_factory=usable_cores, ge=1)
    """The threads that one job may use, and the number of workers that `serve` starts."""
    lease_seconds: int = Field(30, ge=3)
    """How long a worker may be silent before its job is given to another."""
    stall_seconds: int = Field(3600, ge=1)
    """How long a job may go without reporting progress before it is killed."""
    max_attempts: int = Field(5, ge=1)
    stop_seconds: float = Field(2, ge=0)
    """How long a worker that is told to stop lets its job go on, to finish or save a checkpoint."""
    keep_steps_days: float = Field(14, ge=0)
    """How long a project that runs no round keeps its steps' artifacts, for the next one to reuse."""

    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "warning"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def database(self) -> str:
        return self.database_url or sqlite_url(self.home / "gleaner.sqlite")

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+{sqlite_url(self.home / 'broker.sqlite')}"

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.home / "blobs")

    @property
    def scratch(self) -> Path:
        """Uploads pass through here: the system's temporary folder is often small, or is memory."""
        return self.home / "scratch"

    @property
    def is_unused(self) -> bool:
        return not self.database_url and not (self.home / "gleaner.sqlite").exists()

    def sign_of_life(self, worker: str) -> Path:
        """A file that the worker touches every second, for its supervisor and for health checks."""
        return self.home / f".{worker}.alive"


def read_settings(**given: Any) -> Settings:
    """The environment's settings, under those that are given and not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (f"GLEANER_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise InputError(" ".join(faults)) from error
