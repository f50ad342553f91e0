"""When the fast path applies, and what it keeps between calls."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from torch import nn

from maple_gym.agents.devices import faster_device
from maple_gym.agents.guarded import Guarded
from maple_gym.agents.perceptron import ACTIVATIONS

T = TypeVar("T")
# Arguments of a policy that the fast path honours, or checks on the optimizer itself.
PLAIN = {"net_arch", "activation_fn", "ortho_init", "log_std_init", "n_critics", "use_sde"}
PLAIN |= {"optimizer_class", "optimizer_kwargs"}


class Accelerated(Guarded):
    """Whatever the fast path cannot honour is left to Stable-Baselines3's own code."""

    _plain_policy: ClassVar[type]
    batch_size: Any

    @property
    def fallback(self) -> str | None:
        """Why Stable-Baselines3's own code does the updates, or None on the fast path."""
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

    def _setup_model(self) -> None:
        if self._chooses_device:
            space = self.observation_space
            parts = space.values() if isinstance(space, spaces.Dict) else [space]
            self.device = faster_device(
                graphs=not (self._unusual_model() or getattr(self, "target_kl", None)),
                images=any(map(is_image_space, parts)),
                batch_size=self.batch_size,
            )
        self._parts: dict[Any, tuple[Hashable, Any]] = {}
        super()._setup_model()  # type: ignore[safe-super]

    def _part(self, kind: Callable[[Any], T], fixed: Hashable) -> T:
        """`kind(self)`, made afresh whenever what its graphs take as `fixed` has changed."""
        if kind not in self._parts or self._parts[kind][0] != fixed:
            self._parts[kind] = fixed, kind(self)
        return self._parts[kind][1]

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_parts"]
