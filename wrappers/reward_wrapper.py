"""What the wrappers that set the reward share, for single and for vector environments."""

import warnings
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium import wrappers
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorRewardWrapper, VectorWrapper

from maple_gym.core.arrays import Bools
from maple_gym.core.errors import MapleWarning
from maple_gym.core.stack import action_masks, check_plain, layers_of, rows_to_reset
from maple_gym.wrappers.custom.concepts import WithConcepts
from maple_gym.wrappers.episode_statistics import Recorders, is_recorder, warn_of_remote_recorders

Result = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
RESHAPING = (
    gym.RewardWrapper,
    VectorRewardWrapper,
    wrappers.NormalizeReward,
    wrappers.vector.NormalizeReward,
)


class Paying(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A subclass writes `_paid_step`. Episode recorders inside it are told what it paid."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.Wrapper.__init__(self, env)
        self._recorders = Recorders([], [_recorders_in(self, env)]) or None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._recorders:
            self._recorders.returns[:] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Result:
        if self._recorders is None:
            return self._paid_step(action)
        return self._recorders.around(self._paid_step, action)

    def _paid_step(self, action: Any) -> Result:
        raise NotImplementedError


class VectorPaying(VectorWrapper[Any, Any, Any]):
    """The vector form of `Paying`."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        name, batch = type(self).__name__.removeprefix("Vector"), env.unwrapped
        check_plain(name, env)
        rows: list[list[Any]] = [[] for _ in range(env.num_envs)]
        if isinstance(batch, SyncVectorEnv):
            rows = [_recorders_in(self, row) for row in batch.envs]
        warn_of_remote_recorders(batch, name)
        self._recorders = Recorders(_recorders_in(self, env), rows) or None

    def action_masks(self) -> Bools:
        """Pass on the masks, which Gymnasium's vector wrappers hide."""
        return action_masks(self.env)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if self._recorders:
            self._recorders.returns[rows_to_reset(self, options)] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._recorders is None:
            return self._paid_step(actions)
        return self._recorders.around(self._paid_step, actions)

    def _paid_step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        raise NotImplementedError


def _recorders_in(payer: Any, env: Any) -> list[Any]:
    """Return the recorders that see no reward. Those with a reward inside them are left alone."""
    unpaid: list[Any] = []
    for layer in layers_of(env):
        if isinstance(layer, WithConcepts):  # inside which the reward is the user's own
            break
        unpaid = [] if isinstance(layer, Paying | VectorPaying) else [*unpaid, layer]
    for layer in unpaid:
        if isinstance(layer, RESHAPING):
            name = type(payer).__name__.removeprefix("Vector")
            message = f"{type(layer).__name__} has no effect inside {name}. Put it outside."
            warnings.warn(message, MapleWarning, stacklevel=4)
    return list(filter(is_recorder, unpaid))
