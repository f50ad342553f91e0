"""Find an executable's functions, and the variables that Fortran's SAVE makes static."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

# Elf64_Sym. pyelftools takes half a second to parse DSSAT's 30,000 one by one.
_SYMBOL = np.dtype("u4, u1, u1, u2, u8, u8")
_OBJECT, _FUNCTION, _FILE = 1, 2, 4


class CannotPauseError(Exception):
    """DSSAT cannot be paused here, for the reason that the message gives."""


class Symbols:
    def __init__(self, executable: Path) -> None:
        with executable.open("rb") as file:
            try:
                elf = ELFFile(file)
            except ELFError:
                raise CannotPauseError("the executable is not a Linux program") from None
            if (elf["e_machine"], elf["e_type"]) != ("EM_X86_64", "ET_EXEC"):
                raise CannotPauseError("the executable was not built for x86-64 with -no-pie")
            table, strings = (elf.get_section_by_name(name) for name in (".symtab", ".strtab"))
            if table is None or strings is None:
                raise CannotPauseError("the executable is stripped of its symbols")
            entries, names = np.frombuffer(table.data(), _SYMBOL).tolist(), strings.data()
        self._found: dict[tuple[bytes, bytes, int], list[int]] = defaultdict(list)
        source = b""
        for offset, info, _, _, address, size in entries:
            name = names[offset : names.index(0, offset)]
            if info & 15 == _FILE:  # it holds for the locals that follow, each named `name.N`
                source = name
            elif info & 15 == _OBJECT:
                self._found[source, name.partition(b".")[0], size].append(address)
            elif info & 15 == _FUNCTION:
                self._found[b"", name, 0].append(address)

    def variable(self, source: str, name: str, size: int) -> int:
        if len(addresses := self._found[source.encode(), name.encode(), size]) != 1:
            raise CannotPauseError(f"the executable has no one symbol {name} {source}".rstrip())
        return addresses[0]

    def function(self, name: str) -> int:
        return self.variable("", name, 0)
