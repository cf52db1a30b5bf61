"""The manual's examples run as shown, and its links and check ids lead somewhere."""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir, redirect_stdout
from fnmatch import filter as matching
from pathlib import Path
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt
from regretlab.sim.agents.variant_file import load_variant
from regretlab.validation.cli.app import build, main
from regretlab.validation.suites.all_checks import all_checks
from typer.main import get_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ("console", "python", "toml")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    return [token for token in tokens(page) if token.type == "fence" and token.info in RUN]


class Shell:
    """Runs commands in this process and in one copy of examples/, so that they share imports and workers."""

    def __init__(self, folder):
        self.folder, self.finished = folder, {}

    def reset(self):
        """Leaves only the examples, so that no page can lean on a file that another page wrote."""
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(ROOT / "examples", self.folder, dirs_exist_ok=True)

    def run(self, *arguments):
        """The exit code and stdout. A command that several pages show, on the same input files, runs once."""
        before = self._files()
        key = arguments, tuple(before.get(Path(word.partition(":")[0])) for word in arguments)
        if key not in self.finished:
            self.finished[key] = *self._main(arguments), self._files().items() - before.items()
        code, output, written = self.finished[key]
        for name, content in written:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        return code, output

    def _files(self):
        files = filter(Path.is_file, self.folder.rglob("*"))
        return {path.relative_to(self.folder): path.read_bytes() for path in files}

    def _main(self, arguments):
        stdout = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        argv = patch.object(sys, "argv", ["regretlab", *arguments])
        with chdir(self.folder), argv, redirect_stdout(stdout), pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, stdout.buffer.getvalue().decode()


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("examples"))


def check_transcript(transcript, shell):
    """A command exits with 0 unless its comment says otherwise. `...` stands for any output."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "regretlab"
        code, output = shell.run(*arguments)
        expected = re.search(r"# exits with (\d)", command)
        assert code == (int(expected[1]) if expected else 0), output
        for passage in shown.split("..."):
            assert " ".join(passage.split()) in " ".join(output.split())


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, shell):
    shell.reset()
    for example in examples(page):
        if example.info == "console":
            check_transcript(example.content, shell)
        elif example.info == "python":
            # A script has its own process, since it may change what can be imported.
            subprocess.run([sys.executable, "-c", example.content], cwd=shell.folder, check=True)
        else:
            (shell.folder / "shown.toml").write_text(example.content, encoding="utf-8")
            rule, shown = load_variant(shell.folder / "shown.toml"), tomllib.loads(example.content)
            assert rule.setting == shown.get("setting", "episodic")
            assert rule.constants.keys() >= shown.get("constants", {}).keys()


@pytest.mark.parametrize("transcript", ["$ regretlab solve nowhere\n", "$ regretlab solve jao\nV* = 99\n"])
def test_a_wrong_transcript_is_noticed(transcript, shell):
    with pytest.raises(AssertionError):
        check_transcript(transcript, shell)


def test_a_command_runs_again_only_if_its_input_has_changed(tmp_path):
    shell, command = Shell(tmp_path), ("solve", "forest.json", "--horizon", "2", "--out", "solved")
    shell.reset()
    first = shell.run(*command)
    shell.reset()
    assert shell.run(*command) == first
    assert len(shell.finished) == 1
    assert (tmp_path / "solved" / "solution.json").exists()
    (tmp_path / "forest.json").write_text("{}", encoding="utf-8")
    assert (first[0], shell.run(*command)[0]) == (0, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_are_shown_but_not_run_have_valid_options(page):
    commands = get_command(build()).commands
    scripts = "".join(token.content for token in tokens(page) if token.info == "sh")
    for line in re.findall(r"^regretlab (.*)", scripts, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in inline)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], link


def test_the_page_of_checks_names_each_check_and_no_other():
    ids = [check.id for check in all_checks()]
    named = re.findall(r"`([a-z]+\.[a-z_*]+)`", (ROOT / "docs" / "checks.md").read_text(encoding="utf-8"))
    assert [pattern for pattern in named if not matching(ids, pattern)] == []
    assert {id for pattern in named for id in matching(ids, pattern)} == set(ids)
