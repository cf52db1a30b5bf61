import json

import in_process
from regretlab.reports.model import CheckResult, Report

regretlab = in_process.regretlab


def test_the_papers_rate_is_proved(regretlab):
    done = regretlab("prove", "(H+1)/(H+t)", "--json")
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == 0
    assert [(check["subject"], check["verdict"]) for check in checks] == [("(H+1)/(H+t)", "pass")] * 7


def test_a_refutation_exits_1_and_is_rechecked_until_it_is_edited(regretlab, tmp_path):
    assert regretlab("prove", "1/t").returncode == 1
    path = tmp_path / "regretlab-out" / "report.json"
    before = path.read_text()
    report = json.loads(before)
    assert report["checks"][-1]["witness"] == {
        "H": 1,
        "i": 1,
        "N": 4,
        "lhs": "25/12",
        "rhs": "2",
        "lhs_exact": True,
    }

    done = regretlab("recheck", path, "--json")
    assert (done.returncode, len(json.loads(done.stdout)["checks"])) == (0, 7)
    assert path.read_text() == before

    report["checks"][-1]["witness"]["N"] = 3
    path.write_text(json.dumps(report))
    done = regretlab("recheck", path)
    assert done.returncode == 1
    assert "'witness'" in done.stdout


def test_an_invalid_rate_exits_2_with_the_place(regretlab):
    done = regretlab("prove", "t/100")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "at t = 101, H = 1" in done.stderr


def test_a_report_with_nothing_to_recheck_does_not_pass(regretlab, tmp_path):
    check = CheckResult(id="regret.sqrt", subject="agent", verdict="pass", evidence="statistical", summary="")
    (tmp_path / "runs.json").write_text(Report(title="", checks=[check]).model_dump_json())
    assert regretlab("recheck", "runs.json").returncode == 3


def test_a_file_that_is_no_report_exits_2(regretlab, tmp_path):
    (tmp_path / "list.json").write_text("[]")
    done = regretlab("recheck", "list.json")
    assert (done.returncode, "is not a report" in done.stderr) == (2, True)


def test_the_report_of_a_recheck_is_not_taken_for_unproved_claims(regretlab, tmp_path):
    check = CheckResult(id="recheck.certificate", subject="1/t", verdict="pass", evidence="proof", summary="")
    (tmp_path / "again.json").write_text(Report(title="", checks=[check]).model_dump_json())
    done = regretlab("recheck", "again.json")
    assert (done.returncode, "result of a recheck" in done.stderr) == (2, True)
