"""The code that a result depends on: a module, and all of ours and the user's that it imports.

Other installed libraries are left out. `inputs` records their versions.
"""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from maple_gym.core.errors import InputError
from maple_gym.core.system.cache import digest

OURS = "maple_gym"
INSTALLED = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]


class _Module(NamedTuple):
    path: Path
    tree: ast.Module
    imports: frozenset[str]  # with names that may be no modules
    digest: str


_near: list[str] = []  # the folders that are being searched
_met: dict[str, tuple[Path, str]] = {}  # the modules from such folders, as they last were
_users: dict[str, _Module] = {}  # the modules that have been digested, other than ours


@contextmanager
def searching(folder: str) -> Iterator[None]:
    """Let imports find files beside the study, and here: last, so that none shadows a library."""
    _near[:] = folder, str(Path.cwd())
    sys.path.extend(_near)
    invalidate_caches()
    try:
        yield
    finally:
        while _near:
            del sys.path[-1 - sys.path[::-1].index(_near.pop())]


def source_digest(module: str, member: str = "") -> str:
    """With a `member`, the module's functions and classes that it does not use are left out.

    A nearby module that may have changed since it was imported is forgotten, so that the next
    import gives the code that was digested.
    """
    found, package = _imported_by(module), module.partition(".")[0]
    _users.update({name: one for name, one in found.items() if name.partition(".")[0] != OURS})
    near = {name: (one.path, one.digest) for name, one in found.items() if _is_near(name)}
    if not near.items() <= _met.items():
        _met.update(near)
        forget(())
    digests = {name: one.digest for name, one in found.items()}
    if member and package != OURS:
        if module not in found:
            raise InputError(f"There is no {module}.py beside the study, here or installed.")
        digests[module] = _used_by(member, found[module].tree)
    return digest(sorted(digests.items()))


def users_modules(*modules: str) -> set[str]:
    """Return those of the modules, and of all that they import, that are the user's."""
    return {name for module in modules for name in _imported_by(module) if is_users(name)}


def is_users(module: str) -> bool:
    return module in _users


def strings_in(module: str) -> tuple[Path, list[str]]:
    """Return the folder of a user's module, and the strings in its code."""
    path, tree, *_ = _users[module]
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return path.parent, [value for value in values if isinstance(value, str)]


def forget(modules: Iterable[str]) -> None:
    """Make the next import run these modules' packages again, and every nearby one."""
    tops = {name.partition(".")[0] for name in (*modules, *_met)}
    for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
        del sys.modules[name]


def _imported_by(module: str) -> dict[str, _Module]:
    found: dict[str, _Module] = {}
    waiting, package = [module], module.partition(".")[0]
    while waiting:
        if (name := waiting.pop()) not in found and (one := _module(name, package)):
            found[name] = one
            waiting += one.imports
    return found


def _module(name: str, package: str) -> _Module | None:
    top = name.partition(".")[0]
    if name == OURS or top in sys.stdlib_module_names:  # ours only lists the public names
        return None
    if _is_near(name):
        return _read(name)
    return _read_once(name) if top in (OURS, package) or not _is_installed(top) else None


def _read(name: str) -> _Module | None:
    path = _file_of(name)
    return _parsed(name, path, path.read_bytes()) if path else None


_read_once = cache(_read)  # as it is imported once


def _is_near(name: str) -> bool:
    top = name.partition(".")[0]
    return top != OURS and any(str(place.parent) in _near for place in _places_of(top))


@cache
def _is_installed(top: str) -> bool:
    return any(place.is_relative_to(folder) for place in _places_of(top) for folder in INSTALLED)


def _places_of(top: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Nothing is imported."""
    if top == OURS:
        return [Path(place) for place in sys.modules[OURS].__path__]
    spec = PathFinder.find_spec(top)
    if spec is None and top not in _met:
        with suppress(ValueError):
            spec = find_spec(top)  # an editable install may have a finder of its own
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place).absolute() for place in places if place]


def _file_of(name: str) -> Path | None:
    top, *parts = name.split(".")
    paths = (place.joinpath(*parts) for place in _places_of(top))
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@lru_cache(maxsize=256)
def _parsed(name: str, path: Path, text: bytes) -> _Module:
    tree, imports = ast.Module([], []), set()
    with suppress(SyntaxError):  # importing it will say so
        tree = ast.parse(text)
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), package)
                imports |= {source, *(f"{source}.{alias.name}" for alias in node.names)}
    return _Module(path, tree, frozenset(imports), digest(text.replace(b"\r\n", b"\n")))


def _used_by(member: str, tree: ast.Module) -> str:
    """A decorator may register what it decorates, so that counts as used."""
    spare = {
        node: node.name
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.decorator_list
    }
    while True:
        kept = [node for node in tree.body if node not in spare]
        names = {getattr(part, "id", member) for node in kept for part in ast.walk(node)} | {member}
        if names.isdisjoint(spare.values()):
            return digest([ast.unparse(node) for node in kept])
        spare = {node: name for node, name in spare.items() if name not in names}
