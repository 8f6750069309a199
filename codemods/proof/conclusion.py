"""The verdict of `verify`: what the requests showed, weighed against what the source holds."""

from codemods.findings import Finding
from codemods.proof.floor import Floor
from codemods.proof.judge import Ending, Judge, Outcome, Verdict
from codemods.proof.project import check_project
from codemods.report.wording import causes, place, plural

_WHAT_REACHES = {
    "system-rebuilt": "Give input that changes the prompt between two turns.",
    "tools-edited": "Give input, or tool calls in --script, that change the tools between turns.",
    "history-truncated": "Give enough turns, or long enough ones, to pass the history's limit.",
    "history-summarized": "Give enough turns to set off the summary, and one more.",
    "tool-results-edited": "Put enough tool calls in --script for old results to be changed.",
    "message-edited": "Give input that takes this path, and another turn after it.",
    "url-file": "Serve other bytes at the URL between two turns.",
    "reply-altered": "Put a reply in --script that this code alters, and give a turn after it.",
    "unproved": "Give a long conversation, so that thinking is sent back.",
    "first-block-text": "Give input that reaches this line, on a model that thinks.",
}
_BEYOND_A_RUN = "No input settles this one. See `appendonly check`."


def concluded(judge: Judge, floor: Floor, ending: Ending, command: list[str]) -> Verdict:
    verdict = judge.verdict(ending)
    may_be_floor = floor.was_taken and ending == Ending()
    has_failed = verdict.outcome is Outcome.NOT_APPEND_ONLY
    if not judge.entries or (has_failed and not may_be_floor):
        return verdict

    report = check_project(command)
    shown = {edit.rule for entry in judge.entries for edit in entry.edits}
    if has_failed:
        # Code that throws its thinking away sends the same requests. The source tells them apart.
        is_mended = report.requests and all(each.rule not in shown for each in report.findings)
        if not is_mended:
            return verdict
        verdict = floor.verdict()

    errors = [finding for finding in report.findings if finding.severity == "error"]
    if unreached := [error for error in errors if error.rule not in shown]:
        return Verdict(Outcome.NOTHING_PROVED, [*verdict.reasons, *_how_to_reach(unreached)])
    return verdict


def _how_to_reach(errors: list[Finding]) -> list[str]:
    distinct = [cause.finding for cause in causes(errors)]
    lines = [f"The run did not reach {plural(len(distinct), 'error')} that `check` finds:"]
    for error in distinct:
        advice = _WHAT_REACHES.get(error.rule, _BEYOND_A_RUN)
        lines.append(f"{place(error.cause)} {error.rule}: {error.message.rstrip('.')}. {advice}")
    return lines
