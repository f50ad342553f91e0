"""Digest the code that a result depends on: a module, and all of ours or the user's it imports.

Installed libraries are left out, since `inputs` records their versions. The imports are followed
by hand: `modulefinder` raises on a package with no `__init__.py`, `grimp` must be told every
top-level module beforehand, and `sys.modules` lacks what a function has yet to import.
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
from maple_gym.core.system.cache import PACKAGE, digest

OURS = "maple_gym"
INSTALLED = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]


class Module(NamedTuple):
    path: Path
    source: bytes
    digest: str
    imports: frozenset[str]  # `from a import b` gives "a" and "a.b", which may be no module
    is_local: bool  # beside the study or in the current folder, where edits are expected


user_modules: dict[str, Module] = {}  # all but ours that have been digested, as they then were
_local_folders: list[str] = []
_local_packages: set[str] = set()  # the top-level names of the local ones among `user_modules`


@contextmanager
def importing_from(folder: str) -> Iterator[None]:
    """Add the study's folder and the current one to `sys.path`: last, so as to hide no library."""
    _local_folders[:] = folder, str(Path.cwd())
    sys.path.extend(_local_folders)
    invalidate_caches()
    try:
        yield
    finally:
        while _local_folders:
            del sys.path[-1 - sys.path[::-1].index(_local_folders.pop())]


def source_digest(module: str, member: str = "") -> str:
    """Digest a module and its imports, less a user's functions and classes unused by `member`.

    If a local module is new or edited, the local modules are unloaded, so that the next import
    gives the code that was digested.
    """
    found = import_closure(module)
    if edited := [name for name, m in found.items() if m.is_local and m != user_modules.get(name)]:
        _local_packages.update(map(_top_level, edited))
        unload(edited)
    user_modules.update({name: one for name, one in found.items() if _top_level(name) != OURS})
    digests = {name: one.digest for name, one in found.items()}
    if member and _top_level(module) != OURS:
        if module not in found:
            raise InputError(f"There is no {module}.py beside the study, here or installed.")
        digests[module] = digest(_code_used_by(_top_level(member), found[module].source))
    return digest(sorted(digests.items()))


def import_closure(module: str) -> dict[str, Module]:
    """Find a module and all that it imports, even inside a function, without running any."""
    found: dict[str, Module | None] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = one = _find(name, _top_level(module))
            waiting += one.imports if one else ()
    return {name: one for name, one in found.items() if one}


def unload(modules: Iterable[str]) -> None:
    """Make the next import run these modules' packages again, and every local one."""
    packages = _local_packages.union(map(_top_level, modules))
    for name in [name for name in sys.modules if _top_level(name) in packages]:
        del sys.modules[name]


@lru_cache(maxsize=256)
def string_literals(source: str | bytes) -> list[str]:
    values = (node.value for node in ast.walk(_parse(source)) if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, str)]


def _find(name: str, own_package: str) -> Module | None:
    """Read a module, unless it belongs to an installed library other than `own_package`."""
    top = _top_level(name)
    if name == OURS or top in sys.stdlib_module_names:  # ours only lists the public names
        return None
    if top == OURS:
        return _read_once(name, PACKAGE)
    spec = PathFinder.find_spec(top)
    if spec is None and top not in _local_packages:
        with suppress(ValueError):
            spec = find_spec(top)  # an editable install may have a finder of its own
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    roots = [Path(place).absolute() for place in places if place]
    if any(str(root.parent) in _local_folders for root in roots):
        return _read(name, *roots, is_local=True)
    is_installed = any(root.is_relative_to(folder) for root in roots for folder in INSTALLED)
    return None if is_installed and top != own_package else _read_once(name, *roots)


def _read(name: str, *roots: Path, is_local: bool = False) -> Module | None:
    """Read a module from under `roots`, which are its top-level package's folders or file."""
    paths = (root.joinpath(*name.split(".")[1:]) for root in roots)
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    path = next(filter(Path.is_file, files), None)
    return _module(name, path, path.read_bytes(), is_local) if path else None


_read_once = cache(_read)  # for a module that is never unloaded


@lru_cache(maxsize=256)
def _module(name: str, path: Path, source: bytes, is_local: bool) -> Module:
    package, imports = name if path.name == "__init__.py" else name.rpartition(".")[0], set()
    for node in ast.walk(_parse(source)):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                imports |= {parent, *(f"{parent}.{alias.name}" for alias in node.names)}
    content = digest(source.replace(b"\r\n", b"\n"))
    return Module(path, source, content, frozenset(imports), is_local)


@lru_cache(maxsize=256)
def _code_used_by(member: str, source: bytes) -> list[str]:
    """Return a module's statements, less comments and the definitions that `member` never reaches.

    A decorator may register what it decorates, so a decorated definition is always kept.
    """
    body = _parse(source).body
    definitions = (node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    unused = {node for node in definitions if not node.decorator_list and node.name != member}
    while True:
        kept = [node for node in body if node not in unused]
        names = {part.id for node in kept for part in ast.walk(node) if isinstance(part, ast.Name)}
        if not (reached := {node for node in unused if node.name in names}):
            return [ast.unparse(node) for node in kept]
        unused -= reached


def _parse(source: str | bytes) -> ast.Module:
    with suppress(SyntaxError):  # importing the module will report it
        return ast.parse(source)
    return ast.Module([], [])


def _top_level(name: str) -> str:
    return name.partition(".")[0]
