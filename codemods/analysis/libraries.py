"""Which library a name comes from, whatever the program calls it."""

import ast
import os
import sys
from collections.abc import Iterator

from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, bound_name, module_of
from codemods.analysis.symbols import External, resolve
from codemods.analysis.syntax import parent
from codemods.analysis.variables import variable_of


@remembered
def imported_as(node: ast.AST) -> Iterator[str]:
    """The dotted names that this module's imports give to `a` or `a.b.c`. It reads no other file.

    So a library is still itself when a copy of it lies among the files that are checked.
    """
    if isinstance(node, ast.Attribute):
        yield from (f"{owner}.{node.attr}" for owner in imported_as(node.value))
    elif isinstance(node, ast.Name):
        bindings = variable_of(node).bindings
        if not bindings:
            stars = module_of(node).names.get("*", ())
            yield from (f"{parent(star).module}.{node.id}" for star in stars)
        yield from (_dotted(alias) for alias in bindings if isinstance(alias, ast.alias))


def _dotted(alias: ast.alias) -> str:
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return "." * statement.level + ".".join(filter(None, [statement.module, alias.name]))
    return alias.name if alias.asname else bound_name(alias)


def external_names(node: ast.AST) -> list[str]:
    """Such as `litellm.Router().completion`, through variables, attributes and other modules."""
    return [symbol.dotted for symbol in resolve(node) if isinstance(symbol, External)]


def package_of(dotted: str) -> str:
    return dotted.partition(".")[0]


def is_third_party(dotted: str, user: Module) -> bool:
    """Whether an import is neither the standard library's nor the program's own."""
    package = package_of(dotted)
    if not package or package in sys.stdlib_module_names:
        return False
    found = user.project.imports.find(os.path.dirname(user.path), package)
    return found is None or found == user.path


def spellings(module: Module, *names: str) -> Iterator[ast.expr]:
    """Each `x.name`, and each use of what is imported as `name` under any alias."""
    for name in names:
        yield from module.attributes.get(name, ())
    local_names = [bound_name(alias) for alias in module.imports if alias.name in names]
    if "*" in module.names:
        local_names += names
    for local_name in dict.fromkeys(local_names):
        for use in module.names.get(local_name, ()):
            if isinstance(use, ast.Name) and imported_as(use):
                yield use


def service_imports(module: Module, package: str) -> bool:
    """Whether the module's service imports the package, by a statement or by a call."""
    before = ("import ", "from ", '\\("', "\\('")
    is_imported = "|".join(f"(?<={words}{package})" for words in before)
    return module.project.mentions_near(module, rf"{package}\b(?:{is_imported})")
