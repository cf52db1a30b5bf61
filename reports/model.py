"""What a report holds. Every format is rendered from this model, and report.json is its serialisation."""

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    JsonValue,
    PlainSerializer,
    PrivateAttr,
    computed_field,
    field_validator,
)

from .showing import as_html
from .text import printable, shorten

if TYPE_CHECKING:
    from pandas import DataFrame

Verdict = Literal["pass", "fail", "inconclusive", "skipped"]
Evidence = Literal["proof", "exact", "statistical"]
Link = Literal["basics", "update", "rate", "concentration", "optimism", "recursion", "regret", "lemmas"]


def _strict(value: Any) -> Any:
    """Plain JSON values: numpy scalars become Python's, and what JSON has no number for becomes text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {_strict(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, str):
        # A file name that is not UTF-8 arrives with lone surrogates, which no JSON file can hold.
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, Fraction) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value


Values = dict[str, JsonValue]
Cell = bool | int | float | str | None
Number = Annotated[
    float, PlainSerializer(_strict, return_type=float | Literal["inf", "-inf", "nan"], when_used="json")
]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_json(cls, value: Any) -> Any:
        return _strict(value)


class Series(_Frozen):
    """One curve, with an optional band (for a line) or error bars (for points)."""

    label: str
    x: list[Number]
    y: list[Number]
    lower: list[Number] | None = None
    upper: list[Number] | None = None
    style: Literal["line", "points", "reference"] = "line"


class Plot(_Frozen):
    """Curves on one pair of axes."""

    kind: Literal["plot"] = "plot"
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    x_log: bool = False
    y_log: bool = False


class HeatMap(_Frozen):
    """A grid of shares in [0, 1], with None where nothing was measured."""

    kind: Literal["heat-map"] = "heat-map"
    title: str
    rows: list[str]
    columns: list[str]
    values: list[list[Number | None]]


class Node(_Frozen):
    label: str
    notes: list[str] = []
    marked: bool = False


class Arrow(_Frozen):
    """An arrow of a diagram. `source` and `target` are places in its list of nodes."""

    source: int
    target: int
    label: str = ""


class Diagram(_Frozen):
    """A small directed graph, such as an MDP."""

    kind: Literal["diagram"] = "diagram"
    title: str
    nodes: list[Node]
    arrows: list[Arrow]
    legend: str = ""


Picture = Plot | HeatMap | Diagram


class Table(_Frozen):
    title: str
    columns: list[str]
    rows: list[list[Cell]]


class CheckResult(_Frozen):
    """The verdict of one check, identified by `id`, `subject` and `instance`."""

    id: str
    subject: str
    instance: str | None = None
    verdict: Verdict
    evidence: Evidence
    required: bool = True
    expected_failure: str | None = None
    summary: str
    claim: str = ""
    source: str = ""
    link: Link | None = None
    measurements: Values = {}
    witness: Values | None = None
    steps: list[str] = []
    certificate: Values | None = None
    traceback: str | None = None
    plots: list[Picture] = []
    tables: list[Table] = []
    command: str | None = None

    def __repr__(self) -> str:
        return printable(f"<{self.verdict.upper()} {self.id}: {shorten(self.summary, 300)}>")

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        return as_html(self)

    @property
    def decisive(self) -> bool:
        """Whether this result counts towards the report's verdict."""
        excused = self.expected_failure is not None and self.verdict != "pass"
        return self.required and self.verdict != "skipped" and not excused


class Provenance(_Frozen):
    """What it takes to get the same report again."""

    command: str | None = None
    seed: int | None = None
    profile: str | None = None
    versions: dict[str, str] = {}
    inputs: dict[str, str] = {}


class Lead(_Frozen):
    """What a command was run for. Its results, and the report's own tables and plots, are shown first.

    `checks` are patterns of check ids. `proof_map` is for a report that follows a proof link by link.
    `if_passed` is the headline of a pass, where that means less than that the claims hold.
    `answer` opens the headline whatever the verdict, where the user's question is not the verdict's.
    """

    heading: str
    checks: list[str] = []
    proof_map: bool = False
    if_passed: str | None = None
    answer: str | None = None


class Report(_Frozen):
    """The results of one regretlab command."""

    schema_version: Literal[1] = 1
    title: str
    checks: list[CheckResult]
    notes: list[str] = []
    plots: list[Picture] = []
    tables: list[Table] = []
    provenance: Provenance = Provenance()
    lead: Lead | None = None
    _files: dict[str, str] = PrivateAttr(default_factory=dict)

    def __repr__(self) -> str:
        counts = Counter(check.verdict for check in self.checks)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "no checks"
        return printable(f"<Report {self.verdict.upper()}: {shorten(self.title, 200)} ({tally})>")

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        return as_html(self)

    def to_frame(self) -> "DataFrame":
        """A row for each check, with its verdict and summary, and a column for each measurement."""
        from pandas import DataFrame

        fields = ["id", "subject", "instance", "verdict", "evidence", "required", "link", "summary"]
        measured = [name for check in self.checks for name in check.measurements]
        rows = [check.measurements | check.model_dump(include=set(fields)) for check in self.checks]
        return DataFrame(rows, columns=list(dict.fromkeys([*fields, *measured])))

    @property
    def files(self) -> dict[str, str]:
        """The text of each file that goes with the report, such as theorem.tex. report.json holds none."""
        return dict(self._files)

    def with_files(self, files: Mapping[str, str]) -> Self:
        """A copy that has these files in place of its own, each under its path in the output folder."""
        copy = self.model_copy()
        copy._files = dict(files)
        return copy

    @computed_field
    @property
    def verdict(self) -> Verdict:
        """The worst verdict that counts, or `skipped` if none does. Such a report never passes."""
        verdicts = {check.verdict for check in self.checks if check.decisive}
        for verdict in ("fail", "inconclusive", "pass"):
            if verdict in verdicts:
                return verdict
        return "skipped"

    def exit_code(self, allow_inconclusive: bool = False) -> int:
        """The exit code of the command: 0 for a pass, 1 for a failure, and 3 if nothing is decided."""
        if self.verdict == "inconclusive" and allow_inconclusive:
            return 0
        return {"pass": 0, "fail": 1}.get(self.verdict, 3)
