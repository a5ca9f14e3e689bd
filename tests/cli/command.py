"""The real `gleaner` command, in a process of its own."""

import os
import subprocess
import sys


def gleaner(*arguments, **environment):
    command = [sys.executable, "-m", "gleaner", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)
    assert "Traceback" not in result.stderr, result.stderr
    return result
