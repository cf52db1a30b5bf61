import sys
from contextlib import nullcontext
from subprocess import CompletedProcess

import pytest
from regretlab.sim.hosting import declaration
from regretlab.sim.hosting.imports import ImportScope
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.cli.app import main
from regretlab.validation.core import calling


@pytest.fixture
def no_workers(monkeypatch):
    """Runs every job in this process, which has the libraries and the compiled code loaded already."""
    monkeypatch.setattr(calling, "workers", lambda options: nullcontext((Inline(), lambda *_: None)))
    monkeypatch.setattr(declaration, "_in_a_worker", lambda source: declaration._Import(source).run())
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    ImportScope(()).enter()


@pytest.fixture
def command(no_workers, tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty folder as the `regretlab` fixture does, but in this process."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regretlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return CompletedProcess(sys.argv, end.value.code, *capfd.readouterr())

    return run
