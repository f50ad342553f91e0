"""Adam in one kernel, on the state of an ordinary optimizer."""

from collections.abc import Hashable

import torch
from torch import Tensor
from torch.optim import Adam, Optimizer
from torch.optim.adam import adam

CLIPPING_EPSILON = 1e-6  # as in `clip_grad_norm_`


class FusedAdam:
    """The optimizer keeps its settings, so Stable-Baselines3 can step, save and load it as ever."""

    def __init__(self, optimizer: Optimizer) -> None:
        (self._group,) = optimizer.param_groups
        self._parameters: list[Tensor] = self._group["params"]
        states = [optimizer.state[parameter] for parameter in self._parameters]
        for parameter, state in zip(self._parameters, states, strict=True):
            state["step"] = state.get("step", torch.zeros(())).to(parameter.device, torch.float32)
            state.setdefault("exp_avg", torch.zeros_like(parameter))
            state.setdefault("exp_avg_sq", torch.zeros_like(parameter))
        self._means, self._squares, self._steps = (
            [state[name] for state in states] for name in ("exp_avg", "exp_avg_sq", "step")
        )
        self._rate = torch.zeros((), device=self._parameters[0].device)
        self.state = [*self._parameters, *self._means, *self._squares, *self._steps]

    def follow_schedule(self) -> None:
        """Take up the optimizer's learning rate. Call it outside a graph."""
        self._rate.fill_(self._group["lr"])

    def descend(self, loss: Tensor, largest_norm: Tensor | None = None) -> None:
        gradients = list(torch.autograd.grad(loss, self._parameters))
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient  # for callbacks that log it
        with torch.no_grad():
            excess = None
            if largest_norm is not None:
                norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
                excess = ((norm + CLIPPING_EPSILON) / largest_norm).clamp(min=1)
            adam(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                grad_scale=excess,  # which divides the gradients
                amsgrad=False,
                beta1=self._group["betas"][0],
                beta2=self._group["betas"][1],
                lr=self._rate,
                weight_decay=0.0,
                eps=self._group["eps"],
                maximize=False,
            )


def is_plain_adam(optimizer: Optimizer) -> bool:
    group, *others = optimizer.param_groups
    return (
        type(optimizer) is Adam
        and not (others or group["amsgrad"] or group["weight_decay"] or group["maximize"])
        and all(parameter.requires_grad for parameter in group["params"])
    )


def layout(optimizer: Optimizer) -> Hashable:
    """What a `FusedAdam` takes as fixed. Loading a state or moving the network changes it."""
    group = optimizer.param_groups[0]
    return id(group), group["params"][0].data_ptr(), tuple(group["betas"]), group["eps"]
