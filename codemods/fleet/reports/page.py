"""One self-contained HTML page for review. It has no script, and loads nothing."""

import hashlib
import html
import re
from collections.abc import Iterable, Iterator
from importlib.resources import files

from codemods.fleet.results import Json, Result, Results, Status, distinct, place
from codemods.report.wording import REMEDY_LABELS, plural, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LINE_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


def render(results: Results) -> Iterator[str]:
    style = files(__package__).joinpath("page.css").read_text()
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>appendonly batch: {results.summary()}</title>\n<style>\n{style}</style>\n"
        f"<h1>appendonly batch</h1>\n<p>{_text(results.heading.describe())}</p>\n"
    )
    if on_warnings := results.on_warnings():
        yield f"<p>{_prose(on_warnings)}</p>\n"
    yield from _filters(results.counts())
    yield "<main>\n"
    yield '<div class="row head"><b>Service</b><b>Result</b><b>Reason</b><b>Change</b></div>'
    new_files: dict[bytes, str] = {}
    for result in results:
        yield from _service(result, new_files)
    yield "</main>\n</html>\n"


def _filters(counts: dict[Status, int]) -> Iterator[str]:
    yield '<nav aria-label="Show services by result">\n'
    choices = [("all", "all", sum(counts.values()))]
    choices += [(_class(status), status, count) for status, count in counts.items() if count]
    for name, label, count in choices:
        checked = " checked" if name == "all" else ""
        yield (
            f'<label class="{name}"><input type="radio" name="show" id="show-{name}"{checked}>'
            f"<b>{count:,}</b> {label}</label>\n"
        )
    yield "</nav>\n"


def _service(result: Result, new_files: dict[bytes, str]) -> Iterator[str]:
    yield (
        f'<details class="service {_class(result.status)}"><summary class="row">'
        f'<b>{_text(result.name)}</b><span class="status">{result.status}</span>'
        f"<span>{_prose(result.reason)}</span><span>{_link(result.delivery)}</span>"
        "</summary>\n<section>\n"
    )
    facts = {
        "Source": result.source,
        "Folder": None if result.folder == "." else result.folder,
        "Based on": result.base,
        "Commit": result.commit,
        "Branch in": None if result.branch_in == result.source else result.branch_in,
        "Tests": result.tests,
    }
    rows = (f"<dt>{name}</dt><dd>{_text(fact)}</dd>" for name, fact in facts.items() if fact)
    yield f"<dl>{''.join(rows)}</dl>\n"
    if result.test_output:
        lines = "\n".join(map(_text, result.test_output.splitlines()))
        yield f'<h2>End of the test output</h2>\n<pre class="output">{lines}</pre>\n'
    yield from _listed("Left to do", map(_finding, distinct(result.left)))
    yield from _listed("Warnings left by choice", map(_finding, distinct(result.warnings)))
    unchecked = (_prose(f"{file['path']}: {file['reason']}") for file in result.unchecked)
    yield from _listed("Not checked", unchecked)
    yield from _listed("Notes", map(_prose, result.notes))
    landed = result.commit is not None
    yield from _listed("Fixed" if landed else "Would fix", map(_finding, distinct(result.fixed)))
    if result.diff:
        yield "<h2>Diff</h2>\n"
        yield from _diffs(result, new_files)
    yield "</section></details>\n"


def _listed(title: str, items: Iterable[str]) -> Iterator[str]:
    if listing := "".join(f"<li>{item}</li>\n" for item in items):
        yield f"<h2>{title}</h2>\n<ul>\n{listing}</ul>\n"


def _finding(finding: Json) -> str:
    steps = "".join(f"<li>{_prose(step)}</li>" for step in finding["steps"])
    return (
        f"<b>{_text(finding['rule'])}</b> <small>{_text(finding['severity'])}</small> "
        f"<code>{_text(place(finding))}</code>"
        f'<pre class="output">{_text(finding["code"])}</pre>'
        f"<p><b>Why:</b> {_prose(finding['message'])}</p>"
        f"<p><b>{REMEDY_LABELS[finding['fix']]}:</b> {_prose(finding['remedy'])}</p>"
        + (f"<ol>{steps}</ol>" if steps else "")
        + (f"<p><b>Cost:</b> {_prose(finding['cost'])}</p>" if finding["cost"] else "")
    )


def _diffs(result: Result, new_files: dict[bytes, str]) -> Iterator[str]:
    """Edits first. The helper files that every service gets are printed once."""
    diffs = re.split(r"^diff --git .*\n", result.diff, flags=re.MULTILINE)[1:]
    for number, diff in enumerate(sorted(diffs, key=lambda diff: diff.startswith("new file"))):
        header, _, hunks = diff.partition("\n@@")
        named = re.search(r'^(?:---|\+\+\+) "?[ab]/(.*?)"?\t?$', header, re.MULTILINE)
        name = f"<code>{_text(named[1]) if named else 'an empty or binary file'}</code>"
        lines = f"@@{hunks}".removesuffix("\n").split("\n") if hunks else []
        if header.startswith("deleted file"):
            yield f'<p class="file">{name} <small>deleted</small></p>\n'
            continue
        if not header.startswith("new file"):
            yield f'<details class="file" open><summary>{name}</summary>{_diff(lines)}</details>\n'
            continue
        name += f" <small>new, {plural(len(lines[1:]), 'line')}</small>"
        digest = hashlib.sha256(hunks.encode()).digest()
        if digest in new_files:
            yield f'<p class="file">{name} <small>{new_files[digest]}</small></p>\n'
            continue
        anchor = f"file-{result.position:d}-{number}"
        new_files[digest] = f'same as in <a href="#{anchor}">{_text(result.name)}</a>'
        yield (
            f'<details class="file"><summary>{name}</summary>'
            f'<div id="{anchor}">{_diff(lines)}</div></details>\n'
        )


def _diff(lines: list[str]) -> str:
    return f'<pre class="diff">{"".join(map(_diff_line, lines))}</pre>'


def _diff_line(line: str) -> str:
    kind = _LINE_CLASSES.get(line[:1], "same")
    return f'<span class="{kind}">{_text(line.removesuffix(chr(13)))}\n</span>'


def _class(status: Status) -> str:
    return status.name.lower()


def _text(text: str) -> str:
    return html.escape(printable(text))


def _prose(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", _text(text))


def _link(text: str) -> str:
    if text.startswith("https://"):
        return f'<a href="{_text(text)}" rel="noreferrer">{_text(text)}</a>'
    return _text(text)
