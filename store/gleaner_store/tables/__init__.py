"""The tables. Every change here needs a migration in `gleaner_migrations`."""

import importlib
import pkgutil

# Foreign keys name their tables, so all must be declared before any is used.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
