"""The code that a result depends on: a module, and all of ours and the user's that it imports.

Other installed libraries are left out. Their versions are recorded beside the results.
"""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from maple_gym.core.files import digest

OURS = "maple_gym"
INSTALLED = [
    Path(folder)
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
    )
]
_imported: dict[str, str] = {}  # the digest of each user's module when this process last met it


class _Module(NamedTuple):
    tree: ast.Module
    imports: frozenset[str]  # with names that may be no modules
    digest: str


@contextmanager
def searching(folder: str) -> Iterator[None]:
    """Let imports find files beside the study, and here: last, so that none shadows a library."""
    added = [folder, str(Path.cwd())]
    sys.path.extend(added)
    invalidate_caches()
    try:
        yield
    finally:
        for each in added:
            del sys.path[-1 - sys.path[::-1].index(each)]


def source_digest(module: str, member: str = "") -> str:
    """With a `member`, the module's functions and classes that it does not use are left out.

    If a user's module has changed since this process imported it, the next import reads it again.
    """
    found: dict[str, _Module] = {}
    waiting, package = [module], module.partition(".")[0]
    while waiting:
        if (name := waiting.pop()) not in found and (one := _module(name, package)):
            found[name] = one
            waiting += one.imports
    digests = {name: one.digest for name, one in found.items()}
    theirs = {name: each for name, each in digests.items() if name.partition(".")[0] != OURS}
    if any(_imported.get(name, each) != each for name, each in theirs.items()):
        for name in _imported:
            sys.modules.pop(name, None)
    _imported.update(theirs)
    if member and module in theirs:
        digests[module] = _used_by(member, found[module].tree)
    return digest(sorted(digests.items()))


def _module(name: str, package: str) -> _Module | None:
    top = name.partition(".")[0]
    if top == OURS:
        return _our_module(name)
    if top in sys.stdlib_module_names or not (path := _file_of(name)):
        return None
    if top != package and any(map(path.is_relative_to, INSTALLED)):
        return None
    return _parsed(name, path.name, path.read_bytes())


@cache
def _our_module(name: str) -> _Module | None:
    """Read once, as it is imported once. The package's own file only lists the public names."""
    path = _file_of(name) if name != OURS else None
    return _parsed(name, path.name, path.read_bytes()) if path else None


def _file_of(name: str) -> Path | None:
    """Without importing anything."""
    top, *parts = name.split(".")
    spec = PathFinder.find_spec(top)
    with suppress(ValueError):
        spec = spec or find_spec(top)  # an editable install has a finder of its own
    if spec is None:
        return None
    files = [] if parts or not spec.origin else [Path(spec.origin)]
    for folder in (spec.submodule_search_locations or ()) if parts else ():
        inside = Path(folder, *parts)
        files += [inside.with_suffix(".py"), inside / "__init__.py"]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)


@lru_cache(maxsize=1024)
def _parsed(name: str, file: str, text: bytes) -> _Module:
    tree, imports = ast.Module([], []), set()
    with suppress(SyntaxError):  # importing it will say so
        tree = ast.parse(text)
    package = name if file == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), package)
                imports |= {source, *(f"{source}.{alias.name}" for alias in node.names)}
    return _Module(tree, frozenset(imports), digest(text.replace(b"\r\n", b"\n")))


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
