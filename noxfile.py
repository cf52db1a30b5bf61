"""The project's sessions. Plain `nox` runs lint, types, tests and validate."""

import shutil
import tomllib
from itertools import chain
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "validate"]

ROOT = Path(__file__).parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
GROUPS = PYPROJECT["dependency-groups"]
PYTEST = ("pytest", "--numprocesses=auto", "--dist=worksteal")
NEWEST_PYTHON = "3.15"
COMPILER_TESTS = ("tests/sim/compiler", "tests/sim/accelerating", "tests/sim/agents/test_classes.py")
QUICK = ("-m", "not (slow or browser or coq or latex)")


def install(session: nox.Session, *requirements: str) -> None:
    session.install("--constraint", str(ROOT / "constraints.txt"), *requirements)


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style of all code."""
    install(session, *GROUPS["lint"])
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Check the types of the source."""
    install(session, "--editable", ".[cluster,formats]", *GROUPS["types"])
    session.run("pyright", "--pythonpath", str(Path(session.bin) / "python"))


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, among them a small calibration and the docs' examples."""
    install(session, "--editable", ".[cluster,formats]", *GROUPS["tests"])
    # Where Python may not write bytecode, each process that the tests start would compile the source.
    session.run("python", "-m", "compileall", "-q", "reports", "sim", "symbolic", "validation")
    session.run(*PYTEST, *session.posargs)


@nox.session
def quick(session: nox.Session) -> None:
    """Run the tests that are not marked slow, for everyday work."""
    install(session, "--editable", ".[cluster,formats]", *GROUPS["tests"])
    session.run(*PYTEST, *QUICK, *session.posargs)


@nox.session
def lowest(session: nox.Session) -> None:
    """Run the quick tests and a few commands with the lowest version of each library that is declared."""
    project = PYPROJECT["project"]
    declared = chain(project["dependencies"], *project["optional-dependencies"].values())
    session.install("--editable", ".", *(line.replace(">=", "==") for line in declared), *GROUPS["tests"])
    session.run("regretlab", "--help", silent=True)
    audit = ("audit", "examples/class_agent.py:UCBHoeffding", "--like", "ucb-hoeffding")
    session.run("regretlab", *audit, "--out", session.create_tmp())
    session.run(*PYTEST, *QUICK, *session.posargs)


@nox.session(python=NEWEST_PYTHON, venv_backend="micromamba", venv_params=["--channel", "conda-forge"])
def newest(session: nox.Session) -> None:
    """Run the compiler's tests with the newest Python and the newest of each library. Needs micromamba."""
    session.install("--editable", ".", *GROUPS["tests"])
    session.run(*PYTEST, *(session.posargs or COMPILER_TESTS))


@nox.session
def portable(session: nox.Session) -> None:
    """Use the commands that run no user's code, which need nothing of POSIX."""
    install(session, ".")
    session.chdir(session.create_tmp())
    session.run("regretlab", "prove", "(H+1)/(H+t)")
    session.run("regretlab", "recheck", "regretlab-out/report.json")
    session.run("regretlab", "theorem", str(ROOT / "examples" / "variant.toml"))
    rows = [f"{run},{k},{(run + 9) * k**0.4}" for run in range(8) for k in range(1, 1000)]
    Path("regret.csv").write_text("\n".join(["run,episode,regret", *rows]), encoding="utf-8")
    session.run("regretlab", "fit", "regret.csv", "--values", "cumulative-regret")


def tests_that_need(session: nox.Session, marker: str, program: str, package: str) -> None:
    if not shutil.which(program):
        session.error(f"{program} is not on PATH. On Debian or Ubuntu: apt-get install {package}")
    install(session, "--editable", ".[cluster,formats]", *GROUPS["tests"])
    session.run(*PYTEST, "-m", marker, *session.posargs)


@nox.session
def coq(session: nox.Session) -> None:
    """Have Coq check the library and the proofs of many rates."""
    tests_that_need(session, "coq", "coqc", "coq")


@nox.session
def latex(session: nox.Session) -> None:
    """Compile theorem.tex."""
    tests_that_need(session, "latex", "pdflatex", "texlive-latex-base")


@nox.session
def validate(session: nox.Session) -> None:
    """Check the papers' claims. Options go after `--`, as in `nox -s validate -- --profile full`."""
    install(session, "--editable", ".")
    session.run("regretlab", "validate", *session.posargs)


@nox.session
def calibrate(session: nox.Session) -> None:
    """Measure the harness's false alarms and its detection."""
    install(session, "--editable", ".")
    session.run("regretlab", "calibrate", *session.posargs)


@nox.session
def fuzz(session: nox.Session) -> None:
    """Compare generated programs, compiled and in CPython, for an hour or for `-- --minutes N`."""
    install(session, "--editable", ".", *GROUPS["tests"])
    session.run("python", "tests/compiler_fuzzer.py", *session.posargs)


@nox.session
def browser(session: nox.Session) -> None:
    """Test the HTML report in the Chromium and the Firefox that are on PATH. Needs pdftotext too."""
    install(session, "--editable", ".", *GROUPS["tests"], *GROUPS["browser"])
    session.run("pytest", "-m", "browser", "tests/reports", *session.posargs)


@nox.session
def notebook(session: nox.Session) -> None:
    """Execute the example notebook in a Jupyter kernel. The executed copy stays in the session's folder."""
    install(session, "--editable", ".", *GROUPS["notebook"])
    copy = shutil.copy(ROOT / "examples" / "notebook.ipynb", session.create_tmp())
    session.run("jupyter", "execute", "--inplace", copy)


@nox.session
def wheel(session: nox.Session) -> None:
    """Use regretlab outside the checkout, installed from a wheel and then from the git URL of HEAD."""
    scratch = Path(session.create_tmp()).resolve()
    session.run("python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(scratch), ".")
    install(session, str(max(scratch.glob("regretlab-*.whl"), key=lambda path: path.stat().st_mtime)))
    session.env["REGRETLAB_CACHE"] = str(scratch / "cache")
    session.chdir(scratch)
    session.run("regretlab", "validate")
    session.run("regretlab", "recheck", "regretlab-out/report.json")
    install(session, "--force-reinstall", "--no-deps", f"git+{ROOT.resolve().as_uri()}")
    session.run("regretlab", "prove", "1/t", success_codes=[1])
    session.run(
        "regretlab", "audit", "ucb-hoeffding", "--set", "c=0", "--only", "optimism.*", success_codes=[1]
    )
    session.run("regretlab", "solve", "gym:FrozenLake-v1", "--horizon", "20")
    session.run("regretlab", "run", "ucb-hoeffding", "--mdp", "river-swim", "--episodes", "10000")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the engine beside plain Python, C and rlberry. Needs a C compiler and an idle machine."""
    install(session, "--editable", ".")
    rival = Path(session.create_tmp()).resolve() / "rlberry"
    python = str(rival / "bin" / "python")
    session.run("python", "-m", "venv", str(rival))
    # One of rlberry's dependencies downloads Atari ROMs when it is installed, so only what it imports is.
    pip = (python, "-m", "pip", "install", "--quiet")
    session.run(*pip, "--no-deps", *GROUPS["rlberry"], external=True)
    session.run(*pip, *GROUPS["rlberry-imports"], external=True)
    session.run("python", "benchmarks/speed.py", "--rlberry", python, *session.posargs)
