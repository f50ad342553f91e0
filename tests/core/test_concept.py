import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maple_gym import Concept, InputError
from maple_gym.core.concept import weight_vector

CONCEPTS = [Concept("time", ""), Concept("safety", ""), Concept("warmth", "", signed=True)]


def test_missing_names_are_zero_and_the_length_is_one():
    assert weight_vector({"safety": 3, "warmth": -4}, CONCEPTS) == pytest.approx([0, 0.6, -0.8])


@given(st.floats(1e-300, 1e300))
def test_only_ratios_matter(size):
    assert weight_vector([3 * size, 4 * size, 0], CONCEPTS) == pytest.approx([0.6, 0.8, 0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"saftey": 1}, "Unknown concept 'saftey'. Did you mean 'safety'"),
        ({"time": -1}, "'time' is negative"),
        ({"time": math.nan}, "'time' is nan"),
        ({"time": math.inf}, "'time' is inf"),
        ({"time": "much"}, "'time' is 'much'"),
        ({}, "Every weight is zero"),
        (np.ones(2), "3 numbers"),
        (None, "mapping"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        weight_vector(weights, CONCEPTS)
