"""Scale the concepts at a site by how far apart sensible plans for one season end."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from maple_gym.core.concept import TYPICAL_DIFFERENCE, Concept
from maple_gym.core.system.cache import cached_json
from maple_gym.envs.crop.concepts import CONCEPTS
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.planner import indicators_of
from maple_gym.envs.crop.search_space import SearchSpace

# A few wet years make most of the difference in yield, so the seasons must be many.
SEASONS, PAIRS = 40, 60
TYPICAL_SEASONS = 4  # for the length of the crop's life, and its rain


@lru_cache(8)
def concepts_at(farm: Farm) -> tuple[Concept, ...]:
    fixed = set() if farm.site.fertilizer else {"low_fertilizer", "few_applications"}
    fixed |= set() if farm.site.irrigation else {"low_irrigation"}
    concepts, differences = [], cached_json("crop", farm.digest, lambda: _differences(farm))
    for concept, difference in zip(CONCEPTS, differences, strict=True):
        times = max(difference / abs(concept.scale), 1) / TYPICAL_DIFFERENCE
        scale = float(f"{concept.scale * times:.2g}")
        concepts.append(replace(concept, scale=scale, constant=concept.name in fixed))
    return tuple(concepts)


def _differences(farm: Farm) -> list[float]:
    """Return the root mean square difference between two plans, in each concept's unit."""
    rng, seasons = np.random.default_rng(0), farm.splits["train"][:SEASONS]
    space = SearchSpace(farm, seasons[:TYPICAL_SEASONS], 1)
    each = next(n for n in range(2, PAIRS) if math.comb(n, 2) * len(seasons) >= PAIRS)
    jobs = [(season, space.schedule(space.sample(rng))) for season in seasons for _ in range(each)]
    totals = [one.amounts() for one in indicators_of(farm, jobs)]
    amounts = np.reshape(totals, (len(seasons), each, -1))
    gaps = [one - other for plans in amounts for one, other in combinations(plans, 2)]
    return np.sqrt(np.mean(np.square(gaps), axis=0)).tolist()
