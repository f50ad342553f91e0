"""Distances and boxes on the Earth. Points are (..., 2) arrays of longitude and latitude."""

from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats

EARTH_RADIUS_M = 6_371_009.0  # the IUGG's mean radius, which OSMnx also uses
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, lonlat: Floats) -> "Box":
        return cls(*lonlat.min(axis=0).tolist(), *lonlat.max(axis=0).tolist())

    def padded(self, metres: float) -> "Box":
        east, north = (metres / metres_per_degree((self.south + self.north) / 2)).tolist()
        return Box(self.west - east, self.south - north, self.east + east, self.north + north)

    def contains(self, lonlat: Floats) -> Bools:
        return np.all((lonlat >= self[:2]) & (lonlat <= self[2:]), axis=-1)


def metres_per_degree(latitude: float) -> Floats:
    """Return the factors that turn longitude and latitude into metres near this latitude."""
    return np.array([np.cos(np.radians(latitude)), 1.0]) * METRES_PER_DEGREE


def distance_m(first: Floats, second: Floats) -> Floats:
    """Return the haversine distance, 2R asin √(sin²(Δφ/2) + cos φ₁ cos φ₂ sin²(Δλ/2))."""
    half = np.sin(np.radians(second - first) / 2) ** 2
    cosines = np.cos(np.radians(first[..., 1])) * np.cos(np.radians(second[..., 1]))
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(half[..., 1] + cosines * half[..., 0]))
