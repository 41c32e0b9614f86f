"""For tests that call a project's C interface on the simulator: the command that starts them, and statuses."""

import os
from pathlib import Path

from harness.ingot import Ingot
from ingot import StatusError

SIMULATOR = Ingot(Path(os.environ["INGOT"]), "sim")
INVALID_ARGUMENT, INVALID_SHAPE, INDEX_OUT_OF_RANGE, STATE_FULL = 1, 2, 4, 11


def status_of(function, *arguments):
    try:
        function(*arguments)
    except StatusError as error:
        return error.code, error.message
    return 0, ""
