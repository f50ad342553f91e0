"""A stand-in for CUDA graphs, with their rules, that runs on a CPU.

As in a graph, recording runs nothing, a replay runs no Python of the step's, every tensor is the
one that was recorded, and reading a value back is an error.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

aten = torch.ops.aten
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal}
FROM_THE_HOST = {aten.lift_fresh}


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if op.overloadpacket in WAITING | FROM_THE_HOST:
            raise RuntimeError(f"{op} cannot be captured")
        given = dict(zip((one.name for one in op._schema.arguments), args, strict=False)) | kwargs
        for one in op._schema.arguments:
            if one.alias_info and one.alias_info.is_write:
                self.overwritten += [(t.detach(), t.clone()) for t in tree_leaves(given[one.name])]
        result = op(*args, **kwargs)
        if not op.is_view:
            self.calls.append((op, *tree_map(_memory, (args, kwargs, result))))
        return result

    def undo(self):
        for tensor, before in reversed(self.overwritten):
            tensor.copy_(before)

    def replay(self):
        for op, args, kwargs, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(op(*args, **kwargs)), strict=True):
                if old is not None:
                    old.copy_(new)


def _memory(value):
    return value.detach() if isinstance(value, torch.Tensor) else value


class Recorder:
    def warm_up(self, step):
        return step()

    def record(self, step):
        with torch.random.fork_rng(), Tape() as tape:
            result = step()
        with torch.no_grad():
            tape.undo()

        @torch.no_grad()
        def replay():
            tape.replay()
            return result

        return replay
