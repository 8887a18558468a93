"""How cases declare themselves."""

from __future__ import annotations

from collections.abc import Iterable

import pytest

from .system import LINUX, WINDOWS
from .trials import Trial

requirement = pytest.mark.requirement

# A case that means nothing on this system is left out, not reported as "not run".
only_on = pytest.mark.only_on
linux_only = only_on(LINUX)
windows_only = only_on(WINDOWS)

# A case of a tool that takes seconds to start or to work. --skip-slow reports it as not run.
slow = pytest.mark.slow


def table(*groups: Iterable[Trial]) -> pytest.MarkDecorator:
    """Makes one case of each trial, for a test that takes `trial` and `judge`."""
    rows = [
        pytest.param(
            trial, id=trial.name, marks=[requirement(trial.requirement), only_on(trial.system)]
        )
        for group in groups
        for trial in group
    ]
    return pytest.mark.parametrize("trial", rows)
