"""Define the crop's seven concepts, and the indicators that they are made from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from maple_gym.core.concept import Concept

PROTEIN_PER_NITROGEN = 6.25  # the conventional factor for crude protein
# Efficiency favours tiny doses, which the crop takes up whole. A smaller dose counts as this.
SMALLEST_DOSE = 50  # kg N/ha in a season


class Indicators(NamedTuple):
    """Indicators sum up a season, in kg/ha and mm. Six are gym-DSSAT's (Gautron et al. 2022)."""

    grnwt: float  # dry grain
    pcngrn: float  # the fraction of it that is nitrogen
    cumsumfert: float
    applications: float  # of fertilizer
    efficiency: float  # kg of grain above the unfertilized season's for each kg N; 0 with no N
    cleach: float
    totir: float

    @classmethod
    def of(cls, state: Mapping[str, Any], unfertilized: float | None) -> "Indicators":
        """Compute efficiency as (grain − `unfertilized` grain) / N, or as 0 if that is unknown."""
        grain, nitrogen, efficiency = state["grnwt"], state["cumsumfert"], 0.0
        if nitrogen and unfertilized is not None:
            efficiency = (grain - unfertilized) / nitrogen
        fertilizing = nitrogen, state["napfer"], efficiency
        return cls(grain, state["pcngrn"], *fertilizing, state["cleach"], state["totir"])

    def amounts(self) -> tuple[float, ...]:
        """Return each concept's total. Protein is a mass, as a poor crop has the highest share."""
        grain, fraction, nitrogen, applications, efficiency, leached, water = self
        protein = grain * fraction * PROTEIN_PER_NITROGEN
        efficiency *= min(nitrogen / SMALLEST_DOSE, 1)
        return grain, protein, nitrogen, applications, efficiency, leached, water


# Each `scale` here is the least difference between plans that anybody would notice, and is negative
# where less is better. `concepts_at` fits them to a site.
CONCEPTS = (
    Concept("grain_yield", "The crop gives a high yield of grain.", "kg/ha of grain", 200),
    Concept(
        "grain_protein", "The grain is of good quality, with much protein.", "kg/ha of protein", 20
    ),
    Concept("low_fertilizer", "Little nitrogen fertilizer is used.", "kg N/ha", -20),
    Concept(
        "few_applications",
        "Fertilizer is spread in few passes, which saves time and labour.",
        "applications",
        -1,
    ),
    Concept(
        "nitrogen_efficiency",
        "Nitrogen is used efficiently: each kilogram gives much extra grain.",
        "kg grain/kg N",
        2,
    ),
    Concept(
        "low_leaching",
        "Little nitrate leaches away to pollute the groundwater.",
        "kg N/ha leached",
        -2,
    ),
    Concept("low_irrigation", "Little water is used for irrigation.", "mm of water", -20),
)
