"""Fetch a place by name: its outline from Nominatim, then its roads and more from Overpass."""

from typing import Any

import numpy as np
import requests

from maple_gym.core.errors import InputError, UnavailableError, first_line, import_extra, root_cause
from maple_gym.envs.routing.maps import rules
from maple_gym.envs.routing.maps.geometry import METRES_PER_DEGREE, metres_per_degree
from maple_gym.envs.routing.maps.named import NAMES

LARGEST_KM2 = 2500  # OSMnx's own limit for one request
MARGIN_M = 300.0


def fetch_place(place: str) -> bytes:
    """As OSM XML. The servers and the time limit are those of `osmnx.settings`."""
    try:
        osmnx = import_extra("osmnx", "osmnx")
    except UnavailableError as error:
        raise UnavailableError(
            f"{_not_a_map(place)}, so it is taken as a place. {error}"
        ) from error
    settings = osmnx.settings
    try:
        query = _query(_outline(osmnx, place), int(settings.requests_timeout))
        reply = requests.post(
            settings.overpass_url.rstrip("/") + "/interpreter",
            data={"data": query},
            timeout=settings.requests_timeout + 30,
            headers={"User-Agent": "maple-gym"},
        )
        reply.raise_for_status()
    except requests.RequestException as error:
        raise UnavailableError(
            f"{_not_a_map(place)}, and fetching it as a place failed ({root_cause(error)}). "
            "Try again later, or pass a .osm.pbf file."
        ) from error
    # Overpass reports running out of time or memory with status 200, after part of the data.
    remark = reply.content.partition(b"<remark>")[2].partition(b"</remark>")[0]
    if remark or not reply.content.rstrip().endswith(b"</osm>"):
        reason = remark.decode(errors="replace").strip() or "the reply is not whole"
        raise UnavailableError(
            f"Overpass could not send all of {place!r} ({reason}). Try again later, or cut the "
            "place from a .osm.pbf extract with bbox=."
        )
    return reply.content


def _not_a_map(place: str) -> str:
    return f"{place!r} is neither a file nor a named map ({', '.join(NAMES)})"


def _outline(osmnx: Any, place: str) -> Any:
    # OSMnx would leave a folder of cached replies in the working directory.
    was_caching, osmnx.settings.use_cache = osmnx.settings.use_cache, False
    try:
        hull = osmnx.geocode_to_gdf(place).geometry.iloc[0].convex_hull
    except (ValueError, TypeError) as error:  # no result; no result with an outline
        raise InputError(
            f"{_not_a_map(place)}, and no such place was found ({first_line(error)})."
        ) from error
    finally:
        osmnx.settings.use_cache = was_caching
    km2 = hull.area * metres_per_degree(hull.centroid.y).prod() / 1e6
    if km2 > LARGEST_KM2:
        raise InputError(
            f"{place!r} spans {km2:,.0f} km², over the {LARGEST_KM2:,} km² that is fetched by "
            "name. Download a .osm.pbf extract and cut it with bbox=."
        )
    margin = MARGIN_M / METRES_PER_DEGREE
    return hull.buffer(margin).simplify(margin / 3)


def _query(outline: Any, timeout_s: int) -> str:
    corners = " ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in np.array(outline.exterior.coords))
    inside = f'(poly:"{corners}")'
    features = "".join(
        f'nwr["{key}"~"^({"|".join(values)})$"]{inside};'
        for kind in (rules.GREEN, rules.WATER, rules.STATIONS)
        for key, values in kind.items()
    )
    return (
        f"[out:xml][timeout:{timeout_s}];"
        f'way["highway"~"^({"|".join(rules.ROAD_CLASSES)})$"]{inside}->.roads;'
        f'(.roads;rel(bw.roads)["type"~"^restriction"];{features});'
        "(._;>;);out body;"
    )
