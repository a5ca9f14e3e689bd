"""Take the README's picture: the demo's corpus page, with a line open."""

import argparse
import io
import subprocess
import sys
from pathlib import Path

from PIL import Image

from benchmarks.browser import new_page


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="the demo's home, new or reused")
    arguments.add_argument("--out", type=Path, default=Path("docs/images/dashboard.png"))
    given = arguments.parse_args()
    command = [sys.executable, "-m", "gleaner", "demo", "--no-browser", "--port", "0", "--home", given.work]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            assert demo.stdout is not None
            link = next(line.strip() for line in demo.stdout if "/sign-in" in line)
            next(line for line in demo.stdout if line.startswith("Still serving"))
            picture = _corpus_page(link)
        finally:
            demo.terminate()
    colours = Image.open(io.BytesIO(picture)).convert("RGB")
    palette = colours.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=50, dither=Image.Dither.NONE)
    palette.save(given.out, optimize=True)


def _corpus_page(link: str) -> bytes:
    with new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5) as page:
        page.goto(f"{link}&next=/dashboard/p/demo/corpus")
        page.locator(".verdict").nth(1).click()
        page.locator("sound-wave svg").wait_for()
        page.locator(".why strong").wait_for()
        page.mouse.move(0, 0)
        return page.screenshot()


if __name__ == "__main__":
    main()
