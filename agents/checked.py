"""What all of our agents add to Stable-Baselines3's: vector environments, and clear failures."""

import inspect
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.save_util import recursive_getattr
from stable_baselines3.common.vec_env import VecEnv

from maple_gym.agents.divergence import FiniteInputs, divergence_error, nonfinite_parameter
from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.system.devices import best_device, check_device, needing_memory
from maple_gym.wrappers.sb3.infos import Info, Infos
from maple_gym.wrappers.sb3.vec_env import SB3VecEnv

LESS_MEMORY = "Choose a smaller batch, buffer or network, or another device."
# Stable-Baselines3's own PPO is faster on a CPU than on an H100 at a batch of 2,048, and slower at
# 16,384. Below this size, launching kernels one by one costs more than a GPU saves.
LARGE_BATCH = 4096


class CheckedAlgorithm(BaseAlgorithm):
    """A mixin that picks the faster device, takes vector environments, and stops at a NaN."""

    batch_size: Any
    _last_obs: Any
    _unsaved: ClassVar[tuple[str, ...]] = ()  # attributes to leave out of `policy.zip`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        positional = inspect.signature(super().__init__).bind_partial(*args).arguments
        check_device(device := positional.get("device", kwargs.get("device", "auto")))
        self._chooses_device = device == "auto"
        if self._chooses_device and "device" not in positional:
            kwargs["device"] = "cpu"  # until `_setup_model` has chosen
        super().__init__(*args, **kwargs)

    @classmethod
    def load(cls, path: Any, env: Any = None, device: Any = "auto", *args: Any, **kw: Any) -> Self:
        """Open a saved agent, as Stable-Baselines3 does, with all of it on one device."""
        check_device(device)
        if device == "auto":  # Stable-Baselines3 would read the file onto any GPU that is reported
            device, kw = "cpu", kw | {"_chooses_device": True}
        agent = super().load(path, env, device, *args, **kw)
        for variable in torch_variables(agent).values():
            variable.data = variable.data.to(agent.device)
        return agent

    def learn(self, total_timesteps: int, *args: Any, **kwargs: Any) -> Self:
        """Train as Stable-Baselines3 does, but raise `TrainingError` at a NaN or an infinity."""
        try:
            with needing_memory("Training", LESS_MEMORY):
                super().learn(total_timesteps, *args, **kwargs)  # type: ignore[safe-super]
        finally:  # such weights give actions that others refuse first, in their own words
            if name := nonfinite_parameter(self):
                raise divergence_error(self, f"{name} is not finite")
        return self

    def _has_graphs(self) -> bool:
        """Say whether the agent's steps would be replayed as CUDA graphs on a GPU."""
        return False

    def _setup_model(self) -> None:
        if self._chooses_device:
            space = self.observation_space
            parts = space.values() if isinstance(space, spaces.Dict) else [space]
            has_images = any(map(is_image_space, parts))
            gpu_is_faster = self._has_graphs() or has_images or self.batch_size >= LARGE_BATCH
            self.device = torch.device(best_device() if gpu_is_faster else "cpu")
        with needing_memory("Making the agent", LESS_MEMORY):
            super()._setup_model()  # type: ignore[safe-super]

    def _maybe_recommend_cpu(self, mlp_class_name: str = "ActorCriticPolicy") -> None:
        if not self._chooses_device and getattr(self, "fallback", True):  # off the fast path
            super()._maybe_recommend_cpu(mlp_class_name)  # type: ignore[misc]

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

    def _step_envs(self, env: VecEnv, actions: Any) -> tuple[Any, Floats, Bools, Sequence[Info]]:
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
                reported = rows[infos.columns["_is_success"][rows]]
                self.ep_success_buffer.extend(
                    infos.columns["is_success"][reported[latest]].tolist()
                )

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_chooses_device", *self._unsaved]


def torch_variables(agent: BaseAlgorithm) -> dict[str, torch.Tensor]:
    """Return the saved tensors that belong to no network, such as SAC's `log_ent_coef`."""
    return {name: recursive_getattr(agent, name) for name in agent._get_torch_save_params()[1]}
