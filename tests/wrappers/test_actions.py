import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError
from maple_gym.wrappers import ContinuousActions

SCORES = [-0.5, 0.3, 0.2, -1, 0, 0]


@pytest.mark.parametrize(
    ("make", "scores", "choice"),
    [(gym.make, SCORES, 1), (lambda id: gym.make_vec(id, 2), [SCORES, SCORES[::-1]], [1, 4])],
)
def test_the_highest_score_is_taken(make, scores, choice):
    plain, scored = make("OSMRouting-v0"), ContinuousActions(make("OSMRouting-v0"))
    plain.reset(seed=1)
    scored.reset(seed=1)
    assert np.float32(scores) in scored.action_space
    np.testing.assert_array_equal(scored.step(scores)[0], plain.step(choice)[0])


@pytest.mark.parametrize("scores", [[np.nan] * 6, [2] * 6, [0] * 5])
def test_scores_outside_the_space_are_refused(env, scores):
    env = ContinuousActions(env)
    env.reset(seed=0)
    with pytest.raises(InputError, match="outside Box"):
        env.step(scores)


def test_only_discrete_actions_can_be_scored():
    with pytest.raises(InputError, match="needs Discrete"):
        ContinuousActions(gym.make("Pendulum-v1"))
