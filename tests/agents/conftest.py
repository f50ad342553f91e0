import pytest
import torch

from maple_gym.agents.fast.replay import DeviceReplay
from tests.graphs import Recorder

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA GPU")
CUDA = pytest.param("cuda", marks=[pytest.mark.cuda, NEEDS_GPU])


class SeparateReplay(DeviceReplay):
    """As on a GPU, the table that is sampled shares no memory with the host's."""

    def __init__(self, agent):
        super().__init__(agent)
        self._table = self._table.clone()


@pytest.fixture(params=["cpu", "taped", CUDA])
def device(request, monkeypatch):
    """Give each device. The taped one is the CPU under a GPU's rules for graphs and memory."""
    if request.param == "taped":
        monkeypatch.setattr(
            "maple_gym.agents.fast.cuda_graphs.recorder_for", lambda device: Recorder()
        )
        monkeypatch.setattr("maple_gym.agents.fast.sac_steps.DeviceReplay", SeparateReplay)
        return "cpu"
    return request.param
