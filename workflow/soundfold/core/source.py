"""Digests of the code that shapes a product, and of no other.

A digest follows names from some starting definitions, through the syntax trees of this package. Of a class it
takes only the methods that the code reached so far names. Comments, docstrings, annotations and the wording
of errors and progress lines play no part.
"""

import ast
import copy
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from soundfold.core.digests import digest
from soundfold.core.errors import InputError
from soundfold.core.files import check_size

PACKAGE = Path(__file__).parents[1]
# These talk, move bytes or only list types. Values and the types in use enter a digest by themselves.
WITHOUT_EFFECT = (
    "config.base", "core.digests", "core.errors", "core.files", "core.layout", "core.machine", "core.progress",
    "core.threads", "features.types", "models.types", "pipeline.stage",
)  # fmt: skip
CALLED_BY_OTHERS = ("__", "call")  # methods that Python and Keras call
Name = tuple[str, str]  # a module, and a name at its top level


class Piece(NamedTuple):
    """A function, a constant, a method, or a class without its methods."""

    code: str
    names: set[tuple[str, str]]  # each name that it uses, with the attribute that follows it or ""
    attributes: set[str]


class Module(NamedTuple):
    definitions: dict[str, list[ast.stmt]]  # "" holds what runs on import without defining anything
    imports: dict[str, Name]


@cache
def source_digest(*roots: Any, methods: tuple[str, ...] = ()) -> str:
    """A digest of the functions and classes in `roots`, and of all that they use. `methods` are called on them."""
    waiting: list[Name] = [(root.__module__, root.__name__) for root in roots]
    seen: set[Name] = set()
    attributes, code = set(methods), set[str]()
    unused: dict[str, list[tuple[str, ast.FunctionDef]]] = defaultdict(list)

    def take(module: str, node: ast.stmt) -> None:
        piece = _piece(node)
        code.add(piece.code)
        attributes.update(piece.attributes)
        for name, attribute in piece.names:
            origin = _module(module).imports.get(name, (module, name))
            waiting.append((".".join(origin), attribute) if _path(".".join(origin)) else origin)

    def follow(module: str, name: str) -> None:
        if not _path(module):
            code.add(f"{module}.{name}")  # a library's
            return
        waiting.append((module, ""))
        for node in _module(module).definitions.get(name, ()):
            take(module, node)
            for method in _methods(node):
                unused["" if method.name.startswith(CALLED_BY_OTHERS) else method.name].append((module, method))
        if origin := _module(module).imports.get(name):
            waiting.append(origin)

    while waiting or (called := unused.keys() & {"", *attributes}):
        if not waiting:
            for module, method in unused.pop(called.pop()):
                take(module, method)
        elif (found := waiting.pop()) not in seen and found[0].removeprefix("soundfold.") not in WITHOUT_EFFECT:
            seen.add(found)
            follow(*found)
    return digest(sorted(code))


def script_digest(path: Path) -> str:
    """A digest of somebody's Python file, and of the modules that it imports and that are not installed libraries."""
    installed = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders = [str(path.parent), os.getcwd(), *(each for each in sys.path if not each.startswith(tuple(installed)))]
    folders = [each for each in folders if not each.endswith("-packages")]
    code, waiting = dict[Path, str](), [path]
    while waiting:
        if (file := waiting.pop()) not in code:
            check_size(file)
            try:
                tree = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError) as error:
                raise InputError(f"{file}: not valid Python ({error}).") from None
            waiting += _imported_files(tree, file, folders)
            code[file] = ast.unparse(_WithoutProse().visit(tree))
    return digest(sorted(code.values()))


def _imported_files(tree: ast.Module, file: Path, folders: list[str]) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, parent = (node.level, node.module or "") if isinstance(node, ast.ImportFrom) else (0, "")
        for alias in node.names:
            places = [str(file.parents[level - 1])] if level else folders
            for part in filter(None, f"{parent}.{alias.name}".split(".")):
                if part == PACKAGE.name or not (found := PathFinder.find_spec(part, places)):
                    break
                if found.origin and found.origin.endswith(".py"):
                    yield Path(found.origin)
                places = list(found.submodule_search_locations or ())


@cache
def _path(module: str) -> Path | None:
    stem = PACKAGE.parent.joinpath(*module.split("."))
    files = (stem.with_suffix(".py"), stem / "__init__.py") if module.split(".")[0] == PACKAGE.name else ()
    return next((file for file in files if file.name in _listing(file.parent)), None)


@cache
def _listing(folder: Path) -> set[str]:
    """Exact names, as on macOS the class `Bundle` would else pass for the module `bundle`."""
    return set(os.listdir(folder)) if folder.is_dir() else set()


@cache
def _module(name: str) -> Module:
    path, module = _path(name), Module(defaultdict(list), {})
    assert path
    tree = ast.parse(path.read_bytes())
    for node in _statements(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                origin = (node.module or "", alias.name) if isinstance(node, ast.ImportFrom) else (alias.name, "")
                module.imports[alias.asname or alias.name.split(".")[0]] = origin
    for node in tree.body:
        for defined in _defined_by(node):
            module.definitions[defined].append(node)
    return module


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """At any depth. This is many times faster than a walk over all nodes."""
    for node in body:
        yield node
        yield from _statements([*getattr(node, "body", ()), *getattr(node, "orelse", ())])


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        stored = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
        return [each.id for each in stored if isinstance(each.ctx, ast.Store)] or [""]
    return [] if isinstance(node, ast.Import | ast.ImportFrom) or _is_prose(node) else [""]


def _methods(node: ast.stmt) -> list[ast.FunctionDef]:
    return [each for each in node.body if isinstance(each, ast.FunctionDef)] if isinstance(node, ast.ClassDef) else []


@cache
def _piece(node: ast.stmt) -> Piece:
    if isinstance(node, ast.ClassDef):
        node = copy.copy(node)
        node.body = [each for each in node.body if not isinstance(each, ast.FunctionDef)]
    names, attributes = set(), set()
    # Annotations are followed before they go: they tell whose methods the code may call.
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            names.add((each.id, ""))
        elif isinstance(each, ast.Attribute):
            attributes.add(each.attr)
            if isinstance(each.value, ast.Name):
                names.add((each.value.id, each.attr))
    return Piece(ast.unparse(_WithoutProse().visit(node)), names, attributes)


def _is_prose(node: ast.stmt) -> bool:
    """A docstring, or a line for the log."""
    if not isinstance(node, ast.Expr):
        return False
    return isinstance(node.value, ast.Constant) or (
        isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "log.info"
    )


class _WithoutProse(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and (_is_prose(node) or (isinstance(node, ast.ImportFrom) and _is_ours(node))):
            return None
        if isinstance(node, ast.Raise):
            return ast.Raise(None, None)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == InputError.__name__:
            return node.func
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Constant(None)
        return self.generic_visit(node)


def _is_ours(node: ast.ImportFrom) -> bool:
    """Where a definition lies does not matter, so that code can be moved."""
    return (node.module or "").split(".")[0] == PACKAGE.name
