"""Edits the top of a module: new imports and constants in, imports that the edits orphaned out."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from codemods.analysis.modules import Module, module_of
from codemods.analysis.places import foreign_accesses
from codemods.analysis.symbols import External, imported_module
from codemods.analysis.syntax import end, parent, start, string
from codemods.analysis.variables import global_variable
from codemods.files.discovery import HELPER_PACKAGE
from codemods.rewrite.draft import Draft
from codemods.rewrite.style import style_of


def add_header(
    draft: Draft, module: Module, imports: list[str], constants: dict[str, str]
) -> Callable[[str], str]:
    """Returns what finishes the edited text."""
    style = style_of(module.tree)
    first_use = min(start(node)[0] for node, _ in draft.changes if module_of(node) is module)
    leading = [s for s in module.tree.body if end(s)[0] < first_use]
    statements: list[ast.stmt] = [s for s in leading if isinstance(s, ast.Import | ast.ImportFrom)]
    block = _first_block(statements, leading)
    definitions = [f"{name} = {value}" for name, value in constants.items()]
    docstring = (
        leading[:1] if leading and string(getattr(leading[0], "value", None)) is not None else []
    )
    anchors = block or docstring
    last_line = end(anchors[-1])[0] if anchors else _preamble_length(style.lines)
    additions: list[tuple[int, list[str]]] = []
    if definitions:
        additions.append((last_line, ["", *definitions]))
    if imports:
        additions.append(_place_imports(block, imports, last_line, has_anchor=bool(anchors)))

    def finish(text: str) -> str:
        lines = text.split("\n")
        for after, added in additions:
            opens_block = re.match(r"class |def |async |@", lines[after])
            lines[after:after] = [*added, ""] if opens_block and not added[-1] else added
        return "\n".join(lines)

    return finish


def _first_block(imports: list[ast.stmt], leading: list[ast.stmt]) -> list[ast.stmt]:
    """The imports at the top, or those that follow the code that sets up the path."""
    path_setups = [
        statement
        for statement in leading
        if isinstance(statement, ast.Expr | ast.If) and "sys.path" in ast.unparse(statement)
    ]
    if path_setups:
        return [each for each in imports if each.lineno > path_setups[-1].lineno] or imports
    first = leading.index(imports[0]) if imports else 0
    return list(takewhile(lambda statement: statement in imports, leading[first:]))


def _preamble_length(lines: list[str]) -> int:
    return len(list(takewhile(lambda line: re.match(r"#!|#.*coding[:=]", line), lines[:2])))


def _place_imports(
    block: list[ast.stmt], imports: list[str], last_line: int, *, has_anchor: bool
) -> tuple[int, list[str]]:
    """In order among the program's own imports, else as a group of their own."""
    wanted = _sort_key(imports[0].split()[1]) if imports[0].startswith("from") else None
    own = [s for s in block if _is_own(s)]
    if wanted and own and own[-1] is block[-1] and style_of(own[0]).stands_alone(own[-1]):
        keys = {
            s: _sort_key("." * s.level + (s.module or ""))
            for s in own
            if isinstance(s, ast.ImportFrom)
        }
        later = next((s for s, key in keys.items() if key > wanted), None)
        if later is not None and not style_of(later).lines[later.lineno - 2].startswith("#"):
            return later.lineno - 1, imports
        return last_line, imports
    return last_line, ["", *imports] if has_anchor else [*imports, ""]


def _sort_key(dotted: str) -> tuple[bool, int, str]:
    level = len(dotted) - len(dotted.lstrip("."))
    return level > 0, -level, dotted.lower()


def _is_own(statement: ast.stmt) -> bool:
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    origin = imported_module(statement.names[0])
    return not isinstance(origin, External) or HELPER_PACKAGE in origin.dotted


def drop_orphans(module: Module, text: str) -> str:
    """The imported names and plain constants whose last use the edits took away."""
    counts, lines = Counter(re.findall(r"\w+", text)), text.split("\n")
    for name in (name for name in module.names if counts[name] == 1):
        variable = global_variable(module, name)
        if not variable.uses or len(variable.bindings) != 1 or any(foreign_accesses(variable)):
            continue
        statement = parent(variable.bindings[0])
        at = next(i for i, line in enumerate(lines) if re.search(rf"\b{name}\b", line))
        code, _, comment = lines[at].partition("#")
        if "noqa" in comment:
            continue  # it may be there for other modules to import
        is_alone = re.fullmatch(rf"\s*(from \S+ import )?{name},?\s*|{name} = [\d._]+\s*", code)
        if is_alone and parent(statement) is module.tree and not lines[at - 1].startswith("#"):
            del lines[at]
            _drop_emptied_import(lines, at)
        elif isinstance(statement, ast.ImportFrom) and " as " not in lines[at]:
            lines[at] = re.sub(rf", {name}\b|\b{name}, ", "", lines[at])
    return "\n".join(lines)


def _drop_emptied_import(lines: list[str], gap: int) -> None:
    """Brackets cannot stay once their last name, which was at line `gap`, has gone."""
    code = [line.partition("#")[0].strip() for line in lines]
    above = next((at for at in reversed(range(gap)) if code[at]), None)
    below = next((at for at in range(gap, len(code)) if code[at]), None)
    if above is not None and below is not None and code[above][-1] + code[below] == "()":
        del lines[above : below + 1]
