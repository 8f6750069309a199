"""The calls and objects of libraries that may give something else each time."""

import ast
import re
import sys

from codemods.analysis.modules import module_of
from codemods.analysis.places import FRAMEWORK_STATE
from codemods.analysis.symbols import (
    BUILTIN_METHODS,
    External,
    resolve,
)
from codemods.analysis.syntax import (
    called_name,
    last_name,
    parent,
    string,
)
from codemods.analysis.variables import variable_of

# The standard library's modules whose functions depend on nothing but their arguments.
PURE_MODULES = ("json", "re", "textwrap", "string", "inspect", "typing", "copy", "dataclasses")
PURE_LIBRARIES = (
    *PURE_MODULES,
    "math",
    "platform",
    "collections",
    "functools",
    "anthropic",
    "jinja2",
)
PURE_FUNCTIONS = re.compile(
    r"os\.(getenv|environ\.get|path\.(join|\w+name|abspath|expanduser|splitext))|pathlib\.\w+"
)
# Built-in functions and library methods that read the clock, a person or a disk.
READERS = {"open", "input", "read", "readline", "readlines", "read_text", "read_bytes", "next"}
READERS |= {"exists", "is_file", "is_dir", "glob", "rglob", "iterdir", "getvalue"}
PURE_METHODS = {"model_dump", "model_json_schema", "to_dict", "resolve", "absolute", "isoformat"}
PURE_METHODS |= {"strftime", *BUILTIN_METHODS}


def reads_outside(call: ast.Call, libraries: list[str], *, is_strict: bool) -> bool:
    """For a call whose code is not the program's."""
    name = called_name(call)
    if name == "next" and call.args and isinstance(call.args[0], ast.GeneratorExp):
        return False
    if name in READERS or isinstance(parent(call), ast.Await):
        return True
    if is_built_in(call.func) or (libraries and all(map(_is_pure, libraries))):
        return False
    packages = {library.partition(".")[0] for library in libraries}
    if packages & sys.stdlib_module_names:
        # A method of a date or a path that was made earlier only formats it.
        return not (name in PURE_METHODS and all("()" in library for library in libraries))
    is_lookup = name == "get" and bool(libraries)
    return is_lookup or (is_strict and name not in PURE_METHODS)


def is_built_in(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and not variable_of(node).bindings


def _is_pure(library: str) -> bool:
    package = library.partition(".")[0]
    is_client = package == "anthropic" and "()" in library
    return not is_client and (package in PURE_LIBRARIES or bool(PURE_FUNCTIONS.fullmatch(library)))


def is_library_state(owner: ast.AST) -> bool:
    """An object that a library keeps and changes, such as a web framework's `request`."""
    libraries = [symbol.dotted for symbol in resolve(owner) if isinstance(symbol, External)]
    return any(
        "()" not in library
        and library.partition(".")[0] not in (*sys.stdlib_module_names, "anthropic")
        and last_name(owner) not in FRAMEWORK_STATE
        and last_name(parent(owner)) not in FRAMEWORK_STATE
        for library in libraries
    )


def widget_for(state: ast.Attribute) -> ast.AST | None:
    """A Streamlit widget writes to the state that its `key` names."""
    keys = (node for node in ast.walk(module_of(state).tree) if isinstance(node, ast.keyword))
    return next((k for k in keys if k.arg == "key" and string(k.value) == state.attr), None)
