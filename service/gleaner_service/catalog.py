"""Every operation, by name: what each adapter must serve."""

import importlib
import pkgutil

import gleaner_service
from gleaner_service.operations import OPERATIONS

# A use case declares itself when its module is imported. The packages are the adapters.
for _module in pkgutil.iter_modules(gleaner_service.__path__):
    if not _module.ispkg:
        importlib.import_module(f"gleaner_service.{_module.name}")

__all__ = ["OPERATIONS"]
