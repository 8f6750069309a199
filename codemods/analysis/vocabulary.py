"""The words in a piece of code that its author did not choose: strings, and a library's names.

Variables, functions and classes of the program are left out, so renaming them changes nothing.
"""

import ast
from collections.abc import Iterator

from codemods.analysis.memo import remembered
from codemods.analysis.syntax import children, last_name, parent, string
from codemods.analysis.variables import variable_of

LIBRARIES = ("anthropic", "langchain", "typing", "collections")


def mentions(root: ast.AST, *words: str) -> bool:
    """Whether one of the words is a string, field, keyword or library name under the root."""
    return not set(vocabulary(root)).isdisjoint(words)


@remembered
def vocabulary(root: ast.AST) -> Iterator[str]:
    nodes = [root]
    for node in nodes:
        nodes += children(node)
        if isinstance(node, ast.Attribute | ast.keyword):
            yield last_name(node)
        elif isinstance(node, ast.Name):
            yield from library_name(node)
        elif (text := string(node)) is not None:
            yield text


def library_name(name: ast.Name) -> Iterator[str]:
    """What a built-in or an imported name is called where it is defined."""
    bindings = variable_of(name).bindings
    if not bindings:
        yield name.id
    for binding in bindings:
        origin = getattr(parent(binding), "module", None) or ""
        if isinstance(binding, ast.alias) and origin.startswith(LIBRARIES):
            yield binding.name
