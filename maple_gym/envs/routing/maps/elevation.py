"""The height of every road node, from a raster that is noisy, has voids and may not cover all."""

from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.errors import InputError, first_line, import_extra
from maple_gym.envs.routing.maps.pieces import Pieces

SMOOTHING_M = 150.0  # a bump much shorter than this is the raster's, not the road's
PLAUSIBLE_M = (-500.0, 9000.0)  # anything else is a void, however the file marks it


def sample_raster(path: Path, lonlat: Floats) -> Floats:
    """Return bilinear heights in metres, or NaN beside a void and outside the raster."""
    rasterio = import_extra("rasterio", "elevation")
    warp = import_extra("rasterio.warp", "elevation")
    try:
        with rasterio.open(path) as raster:
            if raster.crs is None:
                raise InputError(f"The elevation raster {str(path)!r} has no coordinate system.")
            x, y = np.array(warp.transform("EPSG:4326", raster.crs, *lonlat.T))
            inverse = np.reshape(~raster.transform, (3, 3))
            cells = (inverse[:2, :2] @ [x, y] + inverse[:2, 2:])[::-1]  # rows, then columns
            inside = ((cells.T >= 0) & (raster.shape > cells.T)).all(axis=1)
            heights = np.full(len(lonlat), np.nan)
            if inside.any():
                low = np.maximum(cells[:, inside].min(axis=1).astype(int) - 1, 0)
                high = np.minimum(cells[:, inside].max(axis=1).astype(int) + 2, raster.shape)
                window = tuple(zip(low.tolist(), high.tolist(), strict=True))
                grid = raster.read(1, window=window, masked=True).astype(np.float32).filled(np.nan)
                grid[(grid < PLAUSIBLE_M[0]) | (grid > PLAUSIBLE_M[1])] = np.nan
                centred = cells[:, inside] - low[:, None] - 0.5
                heights[inside] = ndimage.map_coordinates(grid, centred, order=1, mode="nearest")
    except rasterio.errors.RasterioError as error:
        raise InputError(
            f"Cannot read the elevation raster {str(path)!r} ({first_line(error)}). "
            "Give a GeoTIFF or an SRTM .hgt file."
        ) from error
    if np.isnan(heights).all():
        raise InputError(f"The elevation raster {str(path)!r} covers none of the map's roads.")
    return heights


def road_heights(pieces: Pieces, terrain: Floats, on_ground: Bools) -> Floats:
    """Return the heights h that minimize ∫ (h − terrain)² + SMOOTHING_M² slope² along all roads.

    The first term is left out where the terrain is unknown and off the ground, so voids, bridges
    and tunnels get an even slope between their ends. Each node has one height: no loop descends.
    """
    count = len(terrain)
    ends = np.concatenate([pieces.first, pieces.second])
    trust = np.bincount(ends, np.tile(pieces.metres * on_ground / 2, 2), count)
    trust = np.where(np.isnan(terrain), 0, trust)
    stiffness = SMOOTHING_M**2 / pieces.metres.astype(np.float64)
    links = sparse.coo_array((stiffness, (pieces.first, pieces.second)), shape=(count, count))
    laplacian = sparse.csgraph.laplacian(links + links.T)
    # The small anchor settles parts of the network that have no known height at all.
    system = laplacian + sparse.diags_array(trust + 1e-6)
    mean = np.nanmean(terrain)
    return mean + spsolve(system.tocsc(), trust * np.nan_to_num(terrain - mean))
