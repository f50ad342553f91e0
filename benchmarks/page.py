"""Time the teaching page from a click to the next question's pictures: `[SCREENSHOT.png]`.

The person takes the side that is better in one concept, after some seconds' thought or none.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

CONCEPTS = {"OSMRouting-v0": "safety", "HomeGrid-v0": "avoid walls", "DSSATCrop-v0": "grain yield"}
QUESTIONS, THINKING_SECONDS = 12, (3.0, 0.0)
# The timing ends once the frame after the change has been drawn.
TIMED_CLICK = """button => new Promise((done) => {
  const began = performance.now();
  const stop = () => done(performance.now() - began);
  const drawn = () => requestAnimationFrame(() => setTimeout(stop));
  new MutationObserver(drawn).observe(document.getElementById("pictures"), { childList: true });
  button.click();
})"""


@contextmanager
def session(page: Page, env_id: str, *more: str) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "maple_gym", "teach", env_id, "--no-open", *more]
        with subprocess.Popen(
            [*command, "--out", f"{folder}/p.json"], stdout=subprocess.PIPE
        ) as job:
            try:
                page.goto(job.stdout.readline().decode().strip())
                if not more:
                    page.get_by_role("button", name="Start").click()
                expect(page.locator("#question")).to_be_visible(timeout=120_000)
                yield
            finally:
                job.kill()


def answer(page: Page, concept: str, thought: float) -> float:
    time.sleep(thought)
    cells = page.locator("#contrasts tr", has_text=concept).locator("td").all_inner_texts()
    choice = "equal" if not cells else "first" if "✓" in cells[0] else "second"
    return page.locator(f"[data-choice={choice}]").evaluate(TIMED_CLICK) / 1000


def main(screenshot: str | None = None) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        for env_id, concept in CONCEPTS.items():
            began = time.perf_counter()
            with session(page, env_id):
                print(f"{env_id}: first question after {time.perf_counter() - began:.1f} s")
                for thought in THINKING_SECONDS:
                    times = [answer(page, concept, thought) for _ in range(QUESTIONS)]
                    print(f"  {thought:g} s: median {np.median(times):.2f}, most {max(times):.2f}")
        if screenshot:
            with session(page, "OSMRouting-v0", "--instruction", "Keep it safe, with a view."):
                for _ in range(3):
                    answer(page, "safety", 1)
                time.sleep(3)
                page.screenshot(path=screenshot)


if __name__ == "__main__":
    main(*sys.argv[1:])
