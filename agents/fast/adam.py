"""Adam in one kernel, on the state of an ordinary optimizer.

With `Adam().step`, PPO and SAC take 13 to 16% longer on a CPU (`benchmarks.training cpu ablation`).
`Adam(fused=True)` takes 3 to 6% longer, but would put its own and a graph's flags in saved files.
"""

from collections.abc import Hashable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import get_total_norm
from torch.optim import Adam, Optimizer
from torch.optim.adam import adam

CLIPPING_EPSILON = 1e-6  # as in `clip_grad_norm_`
STATE = ("exp_avg", "exp_avg_sq", "step")
PLAIN: dict[str, Any] = {"amsgrad": False, "weight_decay": 0.0, "maximize": False}


class FusedAdam:
    """A step that a CUDA graph can capture. Stable-Baselines3 can still use the optimizer."""

    def __init__(self, optimizer: Optimizer) -> None:
        (self._group,) = optimizer.param_groups
        self._parameters: list[Tensor] = self._group["params"]
        states = [optimizer.state[parameter] for parameter in self._parameters]
        for parameter, state in zip(self._parameters, states, strict=True):
            state["step"] = state.get("step", torch.zeros(())).to(parameter.device, torch.float32)
            state.setdefault("exp_avg", torch.zeros_like(parameter))
            state.setdefault("exp_avg_sq", torch.zeros_like(parameter))
        means, squares, steps = ([state[name] for state in states] for name in STATE)
        self.state = [*self._parameters, *means, *squares, *steps]
        self._moments: Any = means, squares, [], steps  # the empty list is AMSGrad's
        self._rate = torch.zeros((), device=self._parameters[0].device)
        (beta1, beta2), eps = self._group["betas"], self._group["eps"]
        self._adam: Any = partial(adam, beta1=beta1, beta2=beta2, eps=eps, fused=True, **PLAIN)

    def sync_learning_rate(self) -> None:
        """Take up the optimizer's learning rate. Call it outside a graph."""
        self._rate.fill_(self._group["lr"])

    def minimize(self, loss: Tensor, max_norm: Tensor | None = None) -> None:
        grads = list(torch.autograd.grad(loss, self._parameters))
        for parameter, gradient in zip(self._parameters, grads, strict=True):
            parameter.grad = gradient  # for callbacks that log it
        with torch.no_grad():
            excess = None  # what the gradients are divided by
            if max_norm is not None:
                excess = ((get_total_norm(grads) + CLIPPING_EPSILON) / max_norm).clamp(min=1)
            self._adam(self._parameters, grads, *self._moments, lr=self._rate, grad_scale=excess)


def is_plain_adam(optimizer: Optimizer) -> bool:
    group, *others = optimizer.param_groups
    is_plain = type(optimizer) is Adam and not others and not any(group[name] for name in PLAIN)
    return is_plain and all(parameter.requires_grad for parameter in group["params"])


def layout(optimizer: Optimizer) -> Hashable:
    """Return what a `FusedAdam` takes as fixed, which loading or moving the network changes."""
    group = optimizer.param_groups[0]
    return id(group), group["params"][0].data_ptr(), tuple(group["betas"]), group["eps"]
