"""`gleaner`, and then a last line of JSON on standard output: what it compiled, loaded and imported."""

import json
import sys

from numba.core import event
from numba.extending import is_jitted

from gleaner.main import main


def watch() -> None:
    with event.install_recorder("numba:compile") as recorder:
        try:
            main()
        except SystemExit as ending:
            if ending.code:
                raise
    compiled = {own.data["dispatcher"] for _, own in recorder.buffer}
    kernels = {
        f"{name}.{own.__name__}": own
        for name, module in sys.modules.items()
        for own in vars(module).values()
        if name.startswith("gleaner") and is_jitted(own) and own.__module__ == name
    }
    facts = {
        "compiled": [name for name, own in kernels.items() if own in compiled],
        "signatures": {name: list(map(str, own.signatures)) for name, own in kernels.items()},
        "imported": sorted(sys.modules),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    watch()
