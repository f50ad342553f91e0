import pytest

from maple_gym import Feedback, InputError, MapleWarning
from maple_gym.workflows.train import train
from maple_gym.workflows.training.learning_curve import LearningCurve

HOME = "HomeGrid-v0"


def test_an_agent_that_never_succeeds_is_reported_as_such(tmp_path):
    answers = iter(["first", "skip", "skip"])
    results = train(
        HOME, tmp_path, teacher=lambda query: Feedback(next(answers)), questions=3, steps=20_000
    )
    assert results["evaluation"]["agent"]["success"] < 0.1
    assert all(success < 0.5 for *_, success in results["learning_curve"])
    page = " ".join((tmp_path / "report.html").read_text(encoding="utf-8").split())
    for words in ("Training failed", "give it more", "from 1 comparison.", "skipped 2 more"):
        assert words in page


def test_an_unfinished_run_survives_other_settings_and_a_damaged_curve(tmp_path, monkeypatch):
    def stopping(self):
        if self.num_timesteps > 10_000:
            raise KeyboardInterrupt
        return True

    usual = {"simulate": {"avoid_walls": 1}, "questions": 2, "steps": 20_000}
    with monkeypatch.context() as patch:
        patch.setattr(LearningCurve, "_on_step", stopping)
        with pytest.raises(KeyboardInterrupt):
            train(HOME, tmp_path, **usual)
    with pytest.raises(InputError, match="other settings: agent='ppo', questions=2"):
        train(HOME, tmp_path, **usual | {"agent": "maskable-ppo", "questions": 20})
    (tmp_path / "checkpoints" / "ppo" / "curve.json").write_text("")
    with pytest.warns(MapleWarning, match="curve.json' is damaged"):
        assert train(HOME, tmp_path, **usual)["answers"] == 2
