"""When the fast path applies, and what it keeps between calls."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from gymnasium import spaces
from torch import nn

from maple_gym.agents.fast.guarded import Guarded
from maple_gym.agents.fast.mlp import ACTIVATIONS

T = TypeVar("T")
# Arguments of a policy that the fast path honours, or checks on the optimizer itself.
PLAIN = {"net_arch", "activation_fn", "ortho_init", "log_std_init", "n_critics", "use_sde"}
PLAIN |= {"optimizer_class", "optimizer_kwargs"}


class Accelerated(Guarded):
    """Whatever the fast path cannot honour is left to Stable-Baselines3's own code."""

    _plain_policy: ClassVar[type]

    @property
    def fallback(self) -> str | None:
        """Why it trains by Stable-Baselines3's code or without CUDA graphs; None if neither."""
        faults = (step.fault for _, part in self._parts.values() for step in part.replayed)
        return self._unusual() or next(filter(None, faults), None)

    def _unusual(self) -> str | None:
        """Return the setting that leaves the updates to Stable-Baselines3's code, if any."""
        return self._unusual_model() or self._unusual_update()

    @abstractmethod
    def _unusual_update(self) -> str | None: ...

    def _unusual_model(self) -> str | None:
        """What rules out acting fast too. It is known before the networks exist."""
        space, arguments = self.observation_space, self.policy_kwargs
        if not (isinstance(space, spaces.Box) and len(space.shape) == 1):
            return "observations that are not one vector"
        if self.policy_class is not self._plain_policy or not arguments.keys() <= PLAIN:
            return "a custom policy"
        if arguments.get("activation_fn", nn.Tanh) not in ACTIVATIONS:
            return "an activation other than Tanh or ReLU"
        if self.use_sde:
            return "use_sde"
        if self.device.type not in ("cpu", "cuda"):
            return f"the device {self.device}"
        return None

    def _has_graphs(self) -> bool:
        return not (self._unusual_model() or getattr(self, "target_kl", None))

    def _setup_model(self) -> None:
        self._parts: dict[Any, tuple[Hashable, Any]] = {}
        super()._setup_model()

    def _part(self, kind: Callable[[Any], T], fixed: Hashable) -> T:
        """`kind(self)`, made afresh whenever what its graphs take as `fixed` has changed."""
        if kind not in self._parts or self._parts[kind][0] != fixed:
            self._parts[kind] = fixed, kind(self)
        return self._parts[kind][1]

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own parts, since graphs and views of a buffer cannot be copied."""
        return vars(self) | {"_parts": {}}

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_parts"]
