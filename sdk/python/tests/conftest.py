import pathlib
import textwrap
from collections.abc import Callable
from typing import Any

import pytest

from wasmr import testing

PRELUDE = "import wasmr as mr\n"


@pytest.fixture
def job(tmp_path: pathlib.Path) -> Callable[..., testing.Result]:
    """Runs the source of a job, whose first line is line 2."""

    def run(source: str, *input: Any, **options: Any) -> testing.Result:
        path = tmp_path / "job.py"
        path.write_text(PRELUDE + textwrap.dedent(source).lstrip("\n"))
        return testing.run(path, *input, **options)

    return run
