import os
import shutil
import subprocess
import sys

from maple_gym.core.system.cache import PACKAGE, cached_json

# Prints a kernel's results for two signatures, and how many of them it had to compile.
KERNELS = """
from maple_gym.core.probe import scaled
print(scaled(2), scaled(0.5), sum(scaled.stats.cache_misses.values()))
"""
PROBE = """
from maple_gym.core.simulation.compiled import kernel
from maple_gym.core.factor import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""


def test_a_damaged_entry_is_computed_again(empty_cache):
    def values(now):
        return cached_json("kind", "key", lambda: now)

    assert [values([1.5, "a"]), values("unused")] == [[1.5, "a"]] * 2
    (entry,) = empty_cache.rglob("*.gz")
    whole = entry.read_bytes()
    for k in range(len(whole)):
        entry.write_bytes(whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :])
        assert values("new") in ("new", [1.5, "a"])
        entry.write_bytes(whole[:k])
        assert values("new") == "new"


def test_a_cache_that_cannot_be_written_only_costs_time(empty_cache):
    empty_cache.write_text("a file where the folder should be")
    assert [cached_json("kind", "key", lambda n=n: n) for n in (1, 2)] == [1, 2]


def test_kernels_compile_once_and_again_after_damage_or_a_change_elsewhere(tmp_path):
    core, kept = tmp_path / "maple_gym" / "core", tmp_path / "kept"
    shutil.copytree(PACKAGE / "core", core, ignore=shutil.ignore_patterns("__pycache__"))
    (core.parent / "__init__.py").touch()
    (core / "probe.py").write_text(PROBE)

    def run(factor, before="", processes=1):
        (core / "factor.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-c", before + KERNELS]
        settings = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(kept)}}
        runs = [
            subprocess.Popen(command, stdout=subprocess.PIPE, **settings) for _ in range(processes)
        ]
        return [one.communicate()[0].decode().split() for one in runs]

    assert [results for *results, _ in run(3, processes=2)] == [["6", "1.5"]] * 2
    assert run(3) == [["6", "1.5", "0"]]
    entry = min(kept.rglob("*.gz"))
    entry.write_bytes(entry.read_bytes()[:-99])
    assert run(3) == [["6", "1.5", "1"]]
    full = "import os\ndef full(_): raise OSError(28, 'No space')\nos.fsync = full"
    assert run(5, full) == [["10", "2.5", "2"]]
    nowhere = "import numba.core.caching as c; c.CacheImpl._locator_classes = []"
    assert run(3, nowhere) == [["6", "1.5", "2"]]


def test_a_users_kernel_follows_an_edit(tmp_path):
    (tmp_path / "probe.py").write_text(PROBE.replace("maple_gym.core.factor", "factor"))
    for factor in (3, 5):
        (tmp_path / "factor.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-c", "import probe; print(probe.scaled(1))"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == factor
