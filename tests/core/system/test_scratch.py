import os
import subprocess
import sys

HOLDING = """
import os
from maple_gym.core.system.scratch import scratch_folder

folder = scratch_folder()
if hasattr(os, "fork"):  # a worker that comes and goes must not release the folder
    os.wait() if os.fork() else os._exit(0)
print(folder.name, flush=True)
input()
"""


def test_a_killed_processs_folder_is_removed_by_the_next_and_a_living_ones_is_not(tmp_path):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        process = subprocess.Popen([sys.executable, "-c", HOLDING], env=environment, **pipes)
        return process, process.stdout.readline().strip()

    (living, its_folder), (killed, _) = start(), start()
    killed.kill()
    killed.communicate()
    start()[0].communicate("\n")
    assert [folder.name for folder in tmp_path.iterdir()] == [its_folder]
    living.communicate("\n")
    assert list(tmp_path.iterdir()) == []
