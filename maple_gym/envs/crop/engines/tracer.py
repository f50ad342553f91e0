"""Hold a child at a breakpoint and use its memory, as a debugger does on Linux x86-64."""

import ctypes
import os
import signal
from collections.abc import Sequence
from ctypes import addressof, c_long, c_ulong
from functools import cache
from pathlib import Path
from typing import Any

from maple_gym.envs.crop.engines.process import Process
from maple_gym.envs.crop.engines.symbols import CannotPauseError

# From <sys/ptrace.h>
POKE, CONTINUE, GET_REGISTERS, SET_REGISTERS, SEIZE = 5, 7, 12, 13, 0x4206
TRACE_EXEC, KILL_ON_EXIT, EXEC_EVENT = 0x10, 0x100000, 4
# Places in <sys/user.h>'s user_regs_struct
RCX, RIP, RSP, REGISTER_COUNT = 11, 16, 19, 27
INT3 = b"\xcc"
# A function begins by saving one of these: the machine code of its push, and its place.
PUSHES = {b"AW": 0, b"AV": 1, b"AU": 2, b"AT": 3, b"U": 4, b"S": 5}
LANDING_PAD = b"\xf3\x0f\x1e\xfa"  # endbr64, which some compilers put before that


class Regions:
    """Regions of a child's memory, each an address and a size, are read or written in one call."""

    def __init__(self, regions: Sequence[tuple[int, int]]) -> None:
        self.buffer = ctypes.create_string_buffer(sum(size for _, size in regions))
        self._here = (c_ulong * 2)(addressof(self.buffer), len(self.buffer))
        self._there = (c_ulong * (2 * len(regions)))(*(part for one in regions for part in one))
        self.arguments = (addressof(self._here), 1, addressof(self._there), len(regions), 0)


class Tracee:
    """A tracee may be used only by the thread that made it, and the child dies with that thread.

    A call on a child that has been killed raises `ProcessLookupError`.
    """

    def __init__(self, process: Process, executable: Path) -> None:
        """Attach to a gated `process`, and leave it stopped before its first instruction."""
        self._process, self._pid, self._libc = process, process.pid, _libc()
        self.registers = (c_ulong * REGISTER_COUNT)()
        self._breakpoint: tuple[int, bytes] | None = None  # and the code that it covers
        self._push = (0, 0)  # its length, and its register
        try:
            self._ptrace(SEIZE, 0, TRACE_EXEC | KILL_ON_EXIT)
        except OSError as error:
            raise CannotPauseError(f"this system refuses ptrace ({error.strerror})") from error
        process.open_gate()
        while self._next_trap() and not Path(f"/proc/{self._pid}/exe").samefile(executable):
            self.resume()  # the exec of the shell itself

    def break_at(self, function: int) -> None:
        """Move the one breakpoint to the start of this function."""
        self.clear_breakpoint()
        address = function + len(LANDING_PAD) * self._peek(function).startswith(LANDING_PAD)
        code = self._peek(address)
        if (push := next((push for push in PUSHES if code.startswith(push)), None)) is None:
            raise CannotPauseError("the executable's functions begin in an unknown way")
        self._breakpoint, self._push = (address, code), (len(push), PUSHES[push])
        self._poke(address, INT3 + code[1:])

    def clear_breakpoint(self) -> None:
        if self._breakpoint:
            self._poke(*self._breakpoint)
        self._breakpoint = None

    def resume(self) -> None:
        self._ptrace(CONTINUE, 0, 0)

    def wait(self) -> bool:
        """Wait, and return True at the breakpoint or False once the child has ended.

        The push that the breakpoint covers is done for the child. To restore it and step over it
        would take a second stop.
        """
        if not self._next_trap():
            return False
        registers, (length, saved) = self.registers, self._push
        self._ptrace(GET_REGISTERS, 0, addressof(registers))
        if not self._breakpoint or registers[RIP] != self._breakpoint[0] + len(INT3):
            self._ptrace(CONTINUE, 0, signal.SIGTRAP)  # somebody else's
            return self.wait()
        registers[RIP] += length - len(INT3)
        registers[RSP] -= 8
        self._ptrace(POKE, registers[RSP], registers[saved])
        self._ptrace(SET_REGISTERS, 0, addressof(registers))
        return True

    def read(self, regions: Regions) -> bytes:
        if self._libc.process_vm_readv(self._pid, *regions.arguments) != len(regions.buffer):
            raise _last_error()
        return regions.buffer.raw

    def write(self, regions: Regions, content: bytes) -> None:
        regions.buffer.raw = content
        if self._libc.process_vm_writev(self._pid, *regions.arguments) != len(content):
            raise _last_error()

    def _next_trap(self) -> bool:
        """Wait for a trap, passing on every other signal that would not stop the child for good."""
        while os.WIFSTOPPED(status := self._process.next_status()):
            sent, event = os.WSTOPSIG(status), status >> 16
            if sent == signal.SIGTRAP and event in (0, EXEC_EVENT):
                return True
            self._ptrace(CONTINUE, 0, 0 if event or sent == signal.SIGSTOP else sent)
        return False

    def _peek(self, address: int) -> bytes:
        return self.read(Regions([(address, 8)]))

    def _poke(self, address: int, word: bytes) -> None:
        self._ptrace(POKE, address, int.from_bytes(word, "little"))

    def _ptrace(self, request: int, address: int, data: int) -> None:
        if self._libc.ptrace(request, self._pid, address, data) == -1:
            raise _last_error()


@cache
def _libc() -> Any:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes, libc.ptrace.restype = [c_ulong] * 4, c_long
    for function in (libc.process_vm_readv, libc.process_vm_writev):
        function.argtypes, function.restype = [c_ulong] * 6, c_long
    return libc


def _last_error() -> OSError:
    return OSError(number := ctypes.get_errno(), os.strerror(number))
