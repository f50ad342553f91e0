"""With the real model, which the first run downloads (378 MB)."""

import pytest

from maple_gym import Maple, UnavailableError
from maple_gym.language import EntailmentModel


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("Please keep us out of danger.", "safety"),
        ("I want lovely views, and I don't mind how dangerous it is.", "scenic"),
        ("Let the car drive itself.", "autopilot_friendly"),
    ],
)
def test_the_wish_gets_the_largest_weight(env, text, concept):
    weights = Maple(env, text, seed=0).weights
    assert max(weights, key=weights.get) == concept


@pytest.mark.parametrize("text", ["Bananas are yellow.", "I do not care about safety."])
def test_irrelevant_or_negative_text_asks_for_nothing(task, text):
    assert EntailmentModel().emphasis(text, task.concepts).max() < 0.15


def test_a_model_that_cannot_be_had_is_an_error_with_a_way_on(env, tmp_path):
    with pytest.raises(UnavailableError, match=r"could not be loaded.*without an instruction"):
        Maple(env, "Keep it safe.", model=str(tmp_path))
    assert Maple(env, "  ", model=str(tmp_path), seed=0).weights == Maple(env, seed=0).weights
