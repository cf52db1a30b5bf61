"""The command line, without the second that a new process takes to import its libraries."""

import sys
from contextvars import copy_context
from subprocess import CompletedProcess

import pytest
from regretlab.validation.cli.app import main


@pytest.fixture
def regretlab(tmp_path, monkeypatch, capfd):
    """Takes the place of the fixture in conftest.py, in a test module that imports it."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regretlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            copy_context().run(main)
        return CompletedProcess(sys.argv, stop.value.code, *capfd.readouterr())

    return run
