"""Time `make demo` as a newcomer meets it, with no compiled kernel or map, for three seeds."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

if __name__ == "__main__":
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            cold = os.environ | {"MAPLE_GYM_CACHE": folder, "NUMBA_CACHE_DIR": folder}
            command = ["make", "demo", f"OUT={folder}/run", f"SEED={seed}"]
            began = time.perf_counter()
            subprocess.run(command, env=cold, check=True, capture_output=True)
            seconds = time.perf_counter() - began
            results = json.loads(Path(folder, "run", "results.json").read_text())
        rows = results["evaluation"]
        costs = ", ".join(f"{who} {row['cost']:.3f}" for who, row in rows.items())
        print(f"{seconds:.0f} s; {rows['agent']['success']:.1%} arrive; cost: {costs}")
        shares = results["agent_against_baseline"].items()
        print(
            "  against the quickest:",
            *(f"{name} {share:.0%}" for name, share in shares),
            flush=True,
        )
