import json
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from regretlab.reports import ReportError, read_report, write_report
from regretlab.reports.files import json_schema, to_json
from regretlab.reports.model import HeatMap, Plot, Series
from sample_reports import audit, report_of, result

HERE = Path(__file__).parent


def test_round_trip(tmp_path):
    write_report(audit(), tmp_path)
    assert read_report(tmp_path / "report.json") == audit()
    assert len(list(tmp_path.glob("plots/*.pdf"))) == 3


def test_json_is_strict(tmp_path):
    odd = [math.inf, -math.inf, math.nan]
    plots = [
        Plot(title="", x_label="", y_label="", series=[Series(label="", x=odd, y=odd)]),
        HeatMap(title="", rows=["a"], columns=["a", "b", "c"], values=[odd]),
    ]
    measured = {"odd": np.array(odd), "third": Fraction(1, 3), "runs": np.int64(3)}
    text = to_json(report_of(result(measurements=measured, plots=plots)))
    [check] = json.loads(text, parse_constant=pytest.fail)["checks"]
    assert check["measurements"] == {"odd": ["inf", "-inf", "nan"], "third": "1/3", "runs": 3}
    assert check["plots"][0]["series"][0]["x"] == ["inf", "-inf", "nan"]
    (tmp_path / "r.json").write_text(text)
    assert to_json(read_report(tmp_path / "r.json")) == text


def test_the_published_schema_is_the_models():
    """docs/architecture.md has the command that writes it again."""
    assert json.loads((HERE.parents[1] / "docs/report.schema.json").read_text()) == json_schema()


def test_a_report_of_schema_version_1_opens(tmp_path):
    """The stored file is never written again: users have files like it."""
    report = read_report(HERE / "report-version-1.json")
    assert (report.verdict, len(report.checks)) == ("fail", 7)
    assert report.checks[1].witness["episode"] == 17
    write_report(report, tmp_path)
    assert "optimism.frequency" in (tmp_path / "report.html").read_text("utf-8")


def test_a_stored_verdict_is_not_believed(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(audit().model_dump(mode="json") | {"verdict": "pass"}))
    assert read_report(tmp_path / "r.json").verdict == "fail"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="nested"),
        (b"[]", "no schema_version"),
        (b'{"title": "", "checks": []}', "no schema_version"),
        (b'{"schema_version": true}', "no schema_version"),
        (b'{"schema_version": 2}', "Upgrade regretlab"),
        (b'{"schema_version": 1, "title": "", "checks": [{}]}', "at checks.0.id"),
    ],
)
def test_what_is_not_a_report(tmp_path, content, message):
    if content is not None:
        (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(ReportError, match=message):
        read_report(tmp_path / "r.json")


def test_matplotlib_is_imported_only_to_draw(tmp_path):
    code = (
        "import sys; from regretlab.reports import *;"
        "check = CheckResult(id='a', subject='', verdict='pass', evidence='proof', summary='', claim='$x$');"
        "write_report(Report(title='', checks=[check]), sys.argv[1]);"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path], check=False).returncode == 0
