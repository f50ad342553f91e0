"""A multilayer perceptron as one node of autograd, which can then work in place.

At these sizes, fresh memory and PyTorch's tanh cost a CPU about as much as the products do. With
plain modules, PPO takes 8 to 11% longer and SAC 5 to 8% (`benchmarks.training cpu ablation`).
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

ACTIVATIONS = (nn.Tanh, nn.ReLU)
MINUS_ONE = torch.tensor(-1.0, dtype=torch.float32, device="cpu")


class MLP:
    """A network that shares the parameters of the `hidden` layers and of the parallel `heads`."""

    def __init__(self, hidden: Sequence[nn.Module], *heads: nn.Module) -> None:
        self._tanh = any(isinstance(layer, nn.Tanh) for layer in hidden)
        self._hidden = [parameter for layer in hidden for parameter in layer.parameters()]
        self._heads = list(zip(*(head.parameters() for head in heads), strict=True))

    def __call__(self, inputs: Tensor, *, frozen: bool = False) -> Tensor:
        """Map (batch, inputs) to (outputs, batch), since PyTorch is slow along a short last axis.

        If the network is `frozen`, only the inputs get a gradient.
        """
        head = (torch.cat(parts) if len(parts) > 1 else parts[0] for parts in self._heads)
        parameters = [*self._hidden, *head]
        if not torch.is_grad_enabled():
            return _forward(inputs, self._tanh, parameters)[-1]
        parameters = [parameter.detach() for parameter in parameters] if frozen else parameters
        return _MLPFunction.apply(inputs, self._tanh, *parameters)  # type: ignore[no-untyped-call]


class _MLPFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, tanh: bool, *parameters: Tensor) -> Tensor:
        *layers, outputs = _forward(inputs, tanh, list(parameters))
        ctx.save_for_backward(*layers, *parameters[::2])
        ctx.tanh = tanh
        return outputs

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate δ through y = W f(x) + b: ∂W = δᵀ f(x), ∂b = Σ δ, and δ ← δ W ⊙ f'(x)."""
        saved, (of_inputs, _, of_parameters, *_) = ctx.saved_tensors, ctx.needs_input_grad
        depth, delta = len(saved) // 2, grad_outputs[0].T  # (batch, width)
        gradients: list[Tensor | None] = []
        for k in reversed(range(depth)):
            layer, weight = saved[k], saved[depth + k]
            gradients[:0] = (delta.T @ layer, delta.sum(dim=0)) if of_parameters else (None, None)
            if k or of_inputs:
                delta = delta @ weight
            if k and ctx.tanh:
                torch.ops.aten.tanh_backward.grad_input(delta, layer, grad_input=delta)
            elif k:
                torch.ops.aten.threshold_backward.grad_input(delta, layer, 0, grad_input=delta)
        return delta if of_inputs else None, None, *gradients


def _forward(inputs: Tensor, tanh: bool, parameters: list[Tensor]) -> list[Tensor]:
    """Return the inputs of each layer, and then the outputs."""
    *hidden, (head, offset) = zip(parameters[::2], parameters[1::2], strict=True)
    layers = [inputs]
    for weight, bias in hidden:
        if tanh and inputs.is_cpu:  # tanh x = 2 σ(2x) − 1, in a third of the time
            sigmoids = torch.addmm(bias, layers[-1], weight.T, beta=2, alpha=2).sigmoid_()
            layers.append(torch.add(MINUS_ONE, sigmoids, alpha=2, out=sigmoids))
        else:
            sums = torch.addmm(bias, layers[-1], weight.T)
            layers.append(sums.tanh_() if tanh else sums.relu_())
    return [*layers, torch.addmm(offset[:, None], head, layers[-1].T)]
