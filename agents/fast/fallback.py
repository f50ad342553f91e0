"""Deciding when the fast path applies, and keeping its steps between calls."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from gymnasium import spaces
from torch import nn

from maple_gym.agents.checked import CheckedAlgorithm
from maple_gym.agents.fast.mlp import ACTIVATIONS

T = TypeVar("T")
# Arguments of a policy that the fast path honours, or checks on the optimizer itself.
SUPPORTED = {"net_arch", "activation_fn", "ortho_init", "log_std_init", "n_critics", "use_sde"}
SUPPORTED |= {"optimizer_class", "optimizer_kwargs"}


class FastAlgorithm(CheckedAlgorithm):
    """A mixin that leaves whatever the fast path cannot honour to Stable-Baselines3's own code."""

    _stock_policy: ClassVar[type]
    _unsaved: ClassVar[tuple[str, ...]] = ("_cache",)

    @property
    def fallback(self) -> str | None:
        """The reason that the agent uses Stable-Baselines3's code or no CUDA graphs, or None."""
        faults = (step.fault for _, steps in self._cache.values() for step in steps.graphed)
        return self._unsupported() or next(filter(None, faults), None)

    def _unsupported(self) -> str | None:
        """Return the setting that leaves the updates to Stable-Baselines3's code, if any."""
        return self._unsupported_model() or self._unsupported_update()

    @abstractmethod
    def _unsupported_update(self) -> str | None: ...

    def _unsupported_model(self) -> str | None:
        """Return the setting that rules out fast acting too. This needs no networks yet."""
        space, arguments = self.observation_space, self.policy_kwargs
        if not (isinstance(space, spaces.Box) and len(space.shape) == 1):
            return "observations that are not one vector"
        if self.policy_class is not self._stock_policy or not arguments.keys() <= SUPPORTED:
            return "a custom policy"
        if arguments.get("activation_fn", nn.Tanh) not in ACTIVATIONS:
            return "an activation other than Tanh or ReLU"
        if self.use_sde:
            return "use_sde"
        if self.device.type not in ("cpu", "cuda"):
            return f"the device {self.device}"
        return None

    def _has_graphs(self) -> bool:
        return not (self._unsupported_model() or getattr(self, "target_kl", None))

    def _setup_model(self) -> None:
        self._cache: dict[Any, tuple[Hashable, Any]] = {}
        super()._setup_model()

    def _cached(self, kind: Callable[[Any], T], fixed: Hashable) -> T:
        """Return `kind(self)`, made afresh whenever what its graphs take as `fixed` changes."""
        if kind not in self._cache or self._cache[kind][0] != fixed:
            self._cache[kind] = fixed, kind(self)
        return self._cache[kind][1]

    def _record_update(self, logs: dict[str, float]) -> None:
        for name, value in logs.items():
            self.logger.record(f"train/{name}", value)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cache, since graphs and views of a buffer cannot be copied."""
        return vars(self) | {"_cache": {}}
