"""What lies beside the roads: stations, greenery and water."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from maple_gym.core.arrays import Floats, Ints
from maple_gym.envs.routing.maps.extract import Extract
from maple_gym.envs.routing.maps.geometry import metres_per_degree

OUTLINE_STEP_M = 15.0  # outlines are measured to as points this far apart
BEYOND_SIGHT_M = 500.0
SMALLEST_GREEN_M2 = 1000.0  # a back garden is no view


class Surroundings:
    """An extract's features as shapes. An area that its edge cuts open counts by its outline."""

    def __init__(self, extract: Extract) -> None:
        self.scale = metres_per_degree(float(np.nanmean(extract.lonlat[:, 1])))
        self.shapes: dict[str, list[Any]] = defaultdict(list)
        for kind, lines in extract.features:
            outline = [extract.lonlat[np.searchsorted(extract.node_ids, line)] for line in lines]
            shape = _shape(outline)
            area = shape.area * self.scale.prod()
            if not shape.is_empty and not (kind == "green" and 0 < area < SMALLEST_GREEN_M2):
                self.shapes[kind].append(shape)

    def stations(self, kind: str) -> Floats:
        """Return locations as (stations, 2). A station drawn as an area stands at its centre."""
        return shapely.get_coordinates(shapely.centroid(self.shapes[kind]))

    def to_station_m(self, kind: str, lonlat: Floats) -> Floats | None:
        return self._nearest_m(self.stations(kind), lonlat) if self.shapes[kind] else None

    def to_scenery_m(self, lonlat: Floats) -> Floats | None:
        """Return metres to greenery or water: 0 inside, and None if no point is within sight."""
        scenery = self.shapes["green"] + self.shapes["water"]
        if not scenery:
            return None
        dotted = shapely.segmentize(scenery, OUTLINE_STEP_M / self.scale[1])
        metres = self._nearest_m(shapely.get_coordinates(dotted), lonlat, BEYOND_SIGHT_M)
        by_lon = np.argsort(lonlat[:, 0])
        lon, lat = lonlat[by_lon].T.copy()
        for area in (shape for shape in scenery if shape.area > 0):
            shapely.prepare(area)
            strip = slice(*np.searchsorted(lon, area.bounds[::2]))
            metres[by_lon[strip][shapely.contains_xy(area, lon[strip], lat[strip])]] = 0
        return metres if np.isfinite(metres).any() else None

    def wkb(self, kind: str) -> Ints:
        return np.frombuffer(shapely.GeometryCollection(self.shapes[kind]).wkb, np.uint8)

    def _nearest_m(self, sites: Floats, lonlat: Floats, limit_m: float = np.inf) -> Floats:
        tree = KDTree(sites * self.scale)
        metres: Floats = tree.query(lonlat * self.scale, distance_upper_bound=limit_m)[0]
        return metres.astype(np.float32)


def _shape(outline: list[Floats]) -> Any:
    """Return a point, the area that whole lines enclose, or else the known stretches of them."""
    stretches = [
        stretch[~np.isnan(stretch[:, 0])]
        for line in outline
        for stretch in np.split(line, np.flatnonzero(np.isnan(line[:, 0])))
    ]
    lines = [stretch for stretch in stretches if len(np.unique(stretch, axis=0)) > 1]
    if not lines:
        return shapely.MultiPoint([stretch[0] for stretch in stretches if len(stretch)])
    known = shapely.MultiLineString(lines)
    area = shapely.build_area(known)
    return known if area.is_empty else area
