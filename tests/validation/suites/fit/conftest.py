from functools import partial

import pytest
from regretlab.validation.suites.fit.columns import Reading
from regretlab.validation.suites.fit.reading import load
from regretlab.validation.suites.fit.settling import fit_once, settle


@pytest.fixture(scope="session")
def read_logs():
    """The curves that `fit` would use."""

    def read_logs(logs, **options):
        reading = Reading(**options)
        return settle(partial(fit_once, load(logs, reading), 0.6, None), reading, "The log")[0].log

    return read_logs
