"""What is read once, and still differs for a history that outlives the process."""

import ast
from collections.abc import Iterator

from codemods.analysis.flow import Value
from codemods.analysis.replies import makeup
from codemods.analysis.syntax import called_name

# The standard library's ways to the clock, a person and a folder's contents.
READ_AT_START = ("now", "utcnow", "today", "input", "readline", "getcwd", "cwd", "glob", "listdir")


def read_at_start(*values: Value) -> Iterator[ast.AST]:
    for step in makeup(*values):
        if isinstance(step.node, ast.Await) or called_name(step.node) in READ_AT_START:
            yield step.node
