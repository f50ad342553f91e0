"""A route as people know it: a line on the map, with streets, minutes and kilometres."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.envs.routing.concepts import CONCEPTS
from maple_gym.envs.routing.maps.costs import FLOOR, stored_kwh
from maple_gym.envs.routing.maps.roadmap import RoadMap
from maple_gym.envs.routing.maps.rules import Control


@dataclass(frozen=True, eq=False)
class Route:
    """The `segments` driven from the node `origin`, on the way to the node `destination`."""

    map: RoadMap
    origin: int
    destination: int
    segments: Ints

    @property
    def nodes(self) -> Ints:
        return np.append(self.origin, self.map.segments.head[self.segments])

    @property
    def lonlat(self) -> Floats:
        return self.map.lonlat[self.nodes]

    @property
    def length_m(self) -> float:
        return float(self._metres.sum(dtype=np.float64))

    @property
    def duration_s(self) -> float:
        return self.amounts["time"] * 60

    @property
    def amounts(self) -> dict[str, float]:
        """Each concept's total cost in its physical unit."""
        totals = self.map.segments.amounts[self.segments].sum(axis=0, dtype=np.float64).tolist()
        return {concept.name: total for concept, total in zip(CONCEPTS, totals, strict=True)}

    @property
    def osm_ways(self) -> list[int]:
        """The OpenStreetMap ids of the ways, in the order driven."""
        return [way for way, _ in groupby(self.map.ways.osm_id[self._ways].tolist())]

    def main_streets(self, count: int) -> list[str]:
        """Return the `count` streets that the route follows farthest, in the order driven."""
        metres: dict[str, float] = {}
        for name, length in zip(self.map.ways.name[self._ways], self._metres, strict=True):
            if street := self.map.street_names[name]:
                metres[street] = metres.get(street, 0) + length
        longest = sorted(metres, key=metres.__getitem__, reverse=True)[:count]
        return [street for street in metres if street in longest]

    def in_words(self) -> str:
        if len(self.segments) == 0:
            return "The car has not moved."
        km, amounts = self.length_m / 1000, self.amounts
        # Anyone can edit a street's name, and a control character would reach a terminal or XML.
        streets = "".join(filter(str.isprintable, ", then ".join(self.main_streets(3))))
        signals = np.count_nonzero(self.map.segments.control[self.segments] & int(Control.SIGNALS))
        facts = [f"{self._share(self.map.ways.major):.0%} is on main roads"]
        if motorway := self._share(self.map.ways.motorway):
            facts.append(f"{motorway:.0%} on motorways")
        if amounts["scenic"]:
            facts.append(f"{max(1 + FLOOR - amounts['scenic'] / km, 0):.0%} by greenery or water")
        rises = np.diff(self.map.heights[self.nodes])
        climbs = f", climbs {rises[rises > 0].sum():.0f} m" if rises.any() else ""
        kwh = amounts["battery_friendly"] + stored_kwh(float(rises.sum()))
        return (
            f"{km:.1f} km in {amounts['time']:.1f} min{streets and ' by ' + streets}. "
            f"{', '.join(facts)}; it passes {signals} traffic light{'' if signals == 1 else 's'}"
            f"{climbs} and uses {kwh:.2f} kWh."
            + ("" if self.nodes[-1] == self.destination else " It does not reach the destination.")
        )

    @property
    def _ways(self) -> Ints:
        return self.map.segments.way[self.segments]

    @property
    def _metres(self) -> Floats:
        return self.map.segments.metres[self.segments]

    def _share(self, flagged_ways: Bools) -> float:
        return float(self._metres @ flagged_ways[self._ways]) / self.length_m
