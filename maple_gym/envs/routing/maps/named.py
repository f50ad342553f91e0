"""Maps known by name: two that come with the package, and five that are downloaded once."""

from pathlib import Path
from typing import NamedTuple

from maple_gym.core.errors import UnavailableError, root_cause
from maple_gym.core.system.cache import cache_folder, entry_lock


class Download(NamedTuple):
    repository: str
    commit: str
    path: str
    sha256: str


HOST = "https://raw.githubusercontent.com"
EMBEDDED = ("helsinki", "kotka")
DOWNLOADS = {
    "andorra": Download(
        "graphhopper/graphhopper",
        "c058139f1043193c4b187c00955fcafa2a2f0d0b",
        "core/files/andorra.osm.pbf",
        "70998b72b5eed4b6a8565837b3d72c3b592c4dc4f1a7d5e964367d20508f188b",
    ),
    "baltimore": Download(
        "valhalla/valhalla",
        "14582d257ca40b649c95d50397f228425961cff9",
        "test/data/baltimore.osm.pbf",
        "cd68a7279cf160c10267b96eea42c4f7a6a9ba90593a70e780dd66e905e5e710",
    ),
    "portland": Download(
        "opentripplanner/OpenTripPlanner",
        "fa993ddda8c8986209039062f15f8ff7454cb766",
        "application/src/test/resources/portland/portland-central-filtered.osm.pbf",
        "4b02e1272be3cbb0d933ff7b15289f14def0da506612ef70a10236032ab273cf",
    ),
    "porto": Download(
        "conveyal/r5",
        "6f3554291d6eef41469610224b4f8a3ee36e7276",
        "src/test/resources/porto_portugal.osm.pbf",
        "b7837d7fc28e34e05bb1add10ccd9ef8e590049c01f9915bb4bcd3066311cd7f",
    ),
    "porto-centre": Download(
        "valhalla/valhalla",
        "def435072072adaf2647cf6aecc3a81dc18746a5",
        "bench/mjolnir/pbf/porto.osm.pbf",
        "5d1af20cbec08e2d930fa5282e825a482cce3a46e25edaa11bc0b15ba4eb22f9",
    ),
}
NAMES = (*EMBEDDED, *DOWNLOADS)


def named_map(name: str) -> Path:
    if name in EMBEDDED:
        return Path(__file__).with_name("data") / f"{name}.osm.pbf"
    import pooch

    download = DOWNLOADS[name]
    url = "/".join([HOST, *download[:3]])
    path = cache_folder() / "downloads" / f"{name}.osm.pbf"
    try:
        with entry_lock(path):
            checksum = f"sha256:{download.sha256}"
            pooch.retrieve(url, checksum, path.name, path.parent, progressbar=True)
    except (OSError, ValueError) as error:  # the network or the disk; the checksum
        raise UnavailableError(
            f"Could not download the map {name!r} ({root_cause(error)}). Try again, or fetch "
            f"{url} yourself and pass the file as the map."
        ) from error
    return path
