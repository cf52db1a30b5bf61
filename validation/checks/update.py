"""The agent's update, as read from its code: whether it follows a given rule, and what it does follow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...reports.model import Cell, Table
from ...sim.agents.rule import Rule
from ...sim.hosting import PythonAgent
from ..core.check import Check, Finding
from ..core.context import Context
from ..inspection.algorithm.description import legend_of_text
from ..inspection.algorithm.pseudocode import as_latex
from ..inspection.algorithm.rules import variant_text
from ..inspection.conformance.reference import CompareWithReference, ReferenceResult, wants_determined_rewards
from ..inspection.departures import Departure, Witness, place_of
from ..inspection.evidence import AgentEvidence
from ..inspection.examination import Examination, unmatched

VARIANT_FILE, LATEX_FILE = "recovered.toml", "algorithm.tex"
READ_FROM_SOURCE = {"read_from": "source"}
_SOURCE = "Jin et al. 2018, Algorithms 1 and 2; Yang et al. 2021, Algorithm 2"
CONFORMANCE = Check(
    "update.conformance",
    "exact",
    "update",
    _SOURCE,
    r"Actions are greedy, and each visit sets $Q \leftarrow (1 - \alpha_t) Q + \alpha_t (r + V(x') + b_t)$ "
    "as the given rule does, up to a positive constant and a log factor in the bonus.",
)
RECOVERED = Check(
    "update.recovered",
    "exact",
    "update",
    _SOURCE,
    "The agent's code can be read as an algorithm, and real runs agree with that reading.",
)
_MATTERS = {"yes": "yes", "perhaps": "it is another rule, which needs its own proof", "no": "no"}
_COVERED = (
    "for all sizes and visits up to the run's last action, with rewards in [0, 1] and 64-bit numbers taken "
    "as exact"
)


def conformance(evidence: AgentEvidence, context: Context) -> Finding:
    like = evidence.like
    if like is None:
        return Finding(
            "skipped", "No rule was named. Give --like RULE to have every update checked against it."
        )
    found = evidence.examination(context)
    if not like.formulas:
        assert like.program
        return _beside_program(evidence, like.program, found, context)
    finding, read = _beside_rule(found), evidence.agent.program and not found.stop
    measurements = {**finding.measurements, "departures": [one.id for one in found.departures]}
    return replace(
        finding,
        summary=finding.summary + _legend(found, finding.summary),
        measurements=measurements | (READ_FROM_SOURCE if read else {}),
        tables=[_parts_table(found)] * (not found.stop),
    )


def recovered(evidence: AgentEvidence, context: Context) -> Finding:
    found = evidence.examination(context)
    if found.stop:
        return Finding("skipped", f"The code could not be read: {found.stop}.")
    summary = f"Read from the code: {found.description}." if found.description else "The code was read."
    if found.description:
        stages = "for h from 0 to H - 1, " * (found.like.setting == "episodic")
        summary += (
            f" The reading covers the code {stages}up to the run's last action, with exact numbers and "
            "rewards in [0, 1]."
        )
    summary += _assuming(found)
    files = {LATEX_FILE: as_latex(list(found.pseudocode))}
    if found.rule:
        # The formulas were proved of the code. Nothing was proved of how the simulator runs a rule.
        summary += (
            f" The rule in {VARIANT_FILE} is written from these formulas. Its runs need not be the code's: "
            "ties, roundings, terminal states and the number of steps are among what may differ."
        )
        files[VARIANT_FILE] = variant_text(found.rule)
    else:
        reason = found.no_rule if found.formulas else unmatched(found.no_rule)
        summary += f" No rule is stated for it, since {reason}."
    summary += _first_only(found)
    rows: list[list[Cell]] = [["\N{EM SPACE}" * row.depth + row.text, row.line] for row in found.pseudocode]
    measurements = {**READ_FROM_SOURCE, "rate": None, **found.formulas, **found.constants}
    table = Table(title="The algorithm as read", columns=["step", "line"], rows=rows)
    return Finding("pass", summary, measurements, tables=[table], files=files)


def _legend(found: Examination, summary: str) -> str:
    """A sentence that defines the symbols of the summary's formulas. Without a reading, it quotes code."""
    meanings = [] if found.stop else legend_of_text(summary)
    return f" Here {', and '.join(meanings)}." * bool(meanings)


def _first_only(found: Examination) -> str:
    return (
        " This is about the first agent that a process makes, since the code may change something that "
        f"outlives an agent ({found.outliving})."
    ) * bool(found.outliving)


def _assuming(found: Examination) -> str:
    return (
        " What was read holds only under assumptions that were not proved, which stand before the pseudocode "
        f"of {RECOVERED.id}."
    ) * found.has_doubts


def _exceptions(found: Examination) -> dict[str, str]:
    """What a part that is the rule's may still differ in."""
    return {
        "bonus": ", up to constants and log factors",
        "action": ", up to ties",
        "next_value": ", apart from terminal states" * found.meets_terminal,
        "table": ", apart from writes to the entries of a terminal state" * found.may_write_terminal,
    }


def _beside_rule(found: Examination) -> Finding:
    name = found.like.name
    notes = "".join(f" Accepted: {one}." for one in found.departures if one.matters == "no")
    notes += " Writes to the entries of a terminal state are left out." * found.may_write_terminal
    notes += _first_only(found)
    notes += f" Here {found.meaning}." * bool(found.meaning)
    if departures := [one for one in found.departures if one.matters != "no"]:
        failure = _failure(name, departures, found.witness)
        unread = f" No cause is named, since its code could not be read: {found.stop}." * bool(found.stop)
        if not found.stop and not found.formulas:
            unread = f" Its formulas were not compared, since {unmatched(found.no_rule)}."
        return replace(failure, summary=failure.summary + notes + _assuming(found) + unread)
    if found.holes:
        return Finding(
            "inconclusive",
            f"It is not settled whether the agent follows {name}, since {'; and '.join(found.holes)}.{notes}",
        )
    if found.meets_terminal:
        notes += (
            " At a terminal state the code takes 0 as the next value and ends the episode; the rule plays on."
        )
    own = [_listed(found.constants), *(f"the log factor {log}" for log in found.logs)]
    constants = f", with {' and '.join(filter(None, own))}," if any(own) else ""
    return Finding("pass", f"The update is that of {name}{constants} {_COVERED}.{notes}", found.constants)


def _beside_program(
    evidence: AgentEvidence, reference: PythonAgent, found: Examination, context: Context
) -> Finding:
    agent, name = evidence.agent.program, reference.name
    if found.agrees:
        return Finding(
            "pass",
            f"The code makes the updates of {name} {_COVERED}.{_first_only(found)}",
            {"departures": [], **READ_FROM_SOURCE},
        )
    if agent is None:
        return Finding(
            "inconclusive",
            f"The update is not shown to be that of {name}. Audit {name} with --like these formulas "
            "to see how they differ.",
        )
    job = CompareWithReference(
        agent,
        reference,
        evidence.mdp,
        context.seed,
        wants_determined_rewards(reference),
        brief=bool(found.departures),
    )
    result = context.runner.map([job])[0]
    departures = found.departures or list(filter(None, [result.departure]))
    if not departures:
        return _by_runs(replace(result, holes=[*result.holes, *(() if found.stop else found.holes)]), name)
    lacking = [
        key for key in agent.constants if key not in reference.constants and key in agent.terms.constants
    ]
    if lacking:
        keys = ", ".join(lacking)
        return Finding(
            "inconclusive",
            f"The agent differs from {name}, but the reference did not get {keys}. Let it take {keys} "
            "as a keyword, or leave out --set.",
        )
    measurements = {
        "departures": [one.id for one in departures],
        **(READ_FROM_SOURCE if found.departures else {}),
    }
    return replace(_failure(name, departures, result.witness), measurements=measurements)


def _by_runs(result: ReferenceResult, name: str) -> Finding:
    updates = sum(result.runs.values())
    details = [f"Dropped the run {run}: {reason}" for run, reason in result.dropped.items()]
    table = Table(
        title="Runs compared", columns=["run", "updates"], rows=[list(row) for row in result.runs.items()]
    )
    passed = Finding("pass", "", {"updates": updates, "departures": []}, details=details, tables=[table])
    if result.holes:
        summary = f"No departure from {name} is certain, but {' Also, '.join(result.holes)}"
        return replace(passed, verdict="inconclusive", summary=summary.rstrip(".") + ".")
    summary = (
        f"Tables and actions agree with {name} in all {updates:,} updates of some runs, up to ties "
        "and rounding."
    )
    if result.dropped:
        summary += " Some runs were dropped; the details say why."
    if result.determined:
        summary += f" No reward was random, since {name} limits its claims to determined rewards."
    return replace(passed, summary=summary)


def _failure(name: str, departures: Sequence[Departure], w: Witness | None) -> Finding:
    summary = f"Departs from {name}: {'; '.join(map(str, departures))}."
    if w is None:
        line = next((place_of(one.line) for one in departures if one.line), None)
        return Finding("fail", summary, witness={"line": line} if line else None)
    scenario = w.scenario
    entry = f"Q[h={w.h}, x={w.x}, a={w.a}]" if scenario.horizon else f"Q[x={w.x}, a={w.a}]"
    run = "a test run" + " with rewards outside [0, 1]" * bool(scenario.lowered)
    when = f"{'episode' if scenario.horizon else 'step'} {w.episode}"
    digits = next((one for one in range(7, 17) if f"{w.found:.{one}g}" != f"{w.expected:.{one}g}"), 17)
    found, expected = (f"{value:.{digits}g}" for value in (w.found, w.expected))
    if w.of_action:
        seen = f"In {when} of {run}, the action taken has {entry} = {found} in the table shown"
    else:
        seen = f"In {run}, the shown {entry} " + (
            f"is {found} after {when}" if w.episode else f"starts at {found}"
        )
    summary += f" {seen}" + f" ({w.lead} {w.line})" * bool(w.line) + f", where {w.basis} {expected}."
    witness = {"episode": w.episode, "h": w.h, "x": w.x, "a": w.a, "expected": w.expected, "found": w.found}
    action = "the first action of each episode" if scenario.horizon else "each action"
    looked = f"The table is looked at when {action} is handed over."
    details = [f"The run: {scenario.name}. {looked}", *filter(None, [w.note])]
    if w.line:
        details.append(f"{w.line}: {w.statement}")
        details += [f"Local values {w.moment}: {_listed(w.values, 7)}."] * bool(w.values)
    summary += f" {w.suspect}" * bool(w.suspect)
    return Finding("fail", summary, witness=witness | {"line": w.line}, details=details)


def _listed(values: Mapping[str, float], digits: int = 4) -> str:
    """Whole numbers and truth values are given as they are."""
    return ", ".join(
        f"{name} = {value}" if isinstance(value, int) else f"{name} = {value:.{digits}g}"
        for name, value in values.items()
    )


def _parts(like: Rule) -> dict[str, str]:
    """What the rule does in each part."""
    episodic = like.setting == "episodic"
    return {
        "initial": like.initial.text,
        "count": "visits of the entry, this one included",
        "rate": like.rate.text,
        "reward": "as it is paid",
        "next_value": "the best Q of the next state and stage" if episodic else "gamma times the best Q-hat",
        "clip": f"V is at most {like.clip.text}",
        "bonus": like.width.text,
        "blend": "(1 - rate) Q + rate target",
        "action": "greedy",
        "table": "a visit changes its own entry",
    }


def _parts_table(found: Examination) -> Table:
    parts, departures = _parts(found.like), found.departures
    rows: list[list[Cell]] = [
        [
            one.part,
            parts.get(one.part, "each visit makes one such update"),
            str(one),
            "not determined" if one.id == "update.unexplained" else _MATTERS[one.matters],
            one.id,
        ]
        for one in departures
    ]
    same = "no difference was found" if any(one.matters != "no" for one in departures) else "the same"
    for part in (part for part in parts if all(one.part != part for one in departures)):
        is_compared = found.formulas and not found.holes and part not in found.uncompared
        agent = same + _exceptions(found).get(part, "") if is_compared else "not determined"
        rows.append([part, parts[part], agent, None, None])
    columns = ["part", "rule", "agent", "matters to the proof", "departure"]
    return Table(title="The update, part by part", columns=columns, rows=rows)
