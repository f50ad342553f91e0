"""What all of our agents add to Stable-Baselines3's: vector environments, and clear failures."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.save_util import recursive_getattr
from stable_baselines3.common.vec_env import VecEnv

from maple_gym.agents.devices import faster_device
from maple_gym.agents.fast.finite import FiniteInputs, diverged, spoiled_weights
from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.system.devices import check_device, needing_memory
from maple_gym.wrappers.sb3.infos import Info, Infos
from maple_gym.wrappers.sb3.vec_env import SB3VecEnv

LESS_MEMORY = "Choose a smaller batch, buffer or network, or another device."


class Guarded(BaseAlgorithm):
    batch_size: Any

    def __init__(
        self, policy: Any, env: Any, *args: Any, device: str | torch.device = "auto", **kwargs: Any
    ) -> None:
        check_device(device)
        self._chooses_device = device == "auto"
        device = "cpu" if self._chooses_device else device  # until `_setup_model` has chosen
        super().__init__(policy, env, *args, device=device, **kwargs)  # type: ignore[misc]

    @classmethod
    def load(cls, path: Any, env: Any = None, device: Any = "auto", *args: Any, **kw: Any) -> Self:
        """Open a saved agent, as Stable-Baselines3 does, with all of it on one device."""
        check_device(device)
        if device == "auto":  # Stable-Baselines3 would read the file onto any GPU that is reported
            device, kw = "cpu", kw | {"_chooses_device": True}
        agent = super().load(path, env, device, *args, **kw)
        for name in agent._get_torch_save_params()[1]:  # such as SAC's `log_ent_coef`
            variable = recursive_getattr(agent, name)
            variable.data = variable.data.to(agent.device)
        return agent

    def learn(self, total_timesteps: int, *args: Any, **kwargs: Any) -> Self:
        """As Stable-Baselines3's. Raises `TrainingError` at a number that is not finite."""
        try:
            with needing_memory("Training", LESS_MEMORY):
                super().learn(total_timesteps, *args, **kwargs)  # type: ignore[safe-super]
        finally:  # spoiled weights give actions that others refuse first, in their own words
            if name := spoiled_weights(self):
                raise diverged(self, f"{name} is not finite")
        return self

    def _has_graphs(self) -> bool:
        """Say whether its steps would be replayed as graphs on a GPU."""
        return False

    def _setup_model(self) -> None:
        if self._chooses_device:
            space = self.observation_space
            parts = space.values() if isinstance(space, spaces.Dict) else [space]
            self.device = faster_device(
                graphs=self._has_graphs(),
                images=any(map(is_image_space, parts)),
                batch_size=self.batch_size,
            )
        with needing_memory("Making the agent", LESS_MEMORY):
            super()._setup_model()  # type: ignore[safe-super]

    @staticmethod
    def _wrap_env(env: Any, verbose: int = 0, monitor_wrapper: bool = True) -> VecEnv:
        env = SB3VecEnv(env) if isinstance(env, VectorEnv) else env
        return BaseAlgorithm._wrap_env(env, verbose, monitor_wrapper)

    def _init_callback(self, callback: Any, progress_bar: bool = False) -> BaseCallback:
        theirs, guard = super()._init_callback(callback, progress_bar), FiniteInputs()
        guard.init_callback(self)
        both = CallbackList([guard, theirs])
        both.model = self  # `init_callback` would set the user's up a second time
        return both

    def _advance(self, env: VecEnv, actions: Any) -> tuple[Any, Floats, Bools, Sequence[Info]]:
        self.num_timesteps += env.num_envs
        return env.advance(actions) if type(env) is SB3VecEnv else env.step(actions)

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        if not isinstance(infos, Infos):
            super()._update_info_buffer(infos, dones)
        elif len(rows := infos.endings.rows):
            assert self.ep_info_buffer is not None
            assert self.ep_success_buffer is not None
            latest = slice(-self._stats_window_size, None)
            self.ep_info_buffer.extend(infos.episodes(latest))
            if "is_success" in infos.columns:
                told = rows[infos.columns["_is_success"][rows]]
                self.ep_success_buffer.extend(infos.columns["is_success"][told[latest]].tolist())

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_chooses_device"]
