"""Take the README's screenshot of the viewer, with scikit-image's CC0 photograph.

Usage: python -m scripts.take_screenshots
"""

import sys
import tempfile
from pathlib import Path

import skimage.data

from retinome.exports.png import encode_png
from testkit.browser import create_page, open_browser, sign_in
from testkit.deployment import Deployment
from testkit.viewer import find_longest_segment, to_screen_point, wait_for_layers

SCREENSHOT_PATH = Path(__file__).parents[1] / "docs/viewer.jpg"
_VIEWPORT = {"width": 1440, "height": 900}
_DECODE_IMAGES_SCRIPT = "Promise.all([...document.images].map((image) => image.decode()))"


def take_screenshot(deployment, output_path):
    """Analyze the photograph, and save its viewer, with a vein under the pointer."""
    files = {"image": ("retina.png", encode_png(skimage.data.retina()))}
    analysis = deployment.analyze_image(files, patient_id="DEMO-001", acquired_at="2026-03-31")
    if not analysis["result"]["predictions"]:
        sys.exit(f"There is no prediction to show: {analysis['result']['abstentions']}")
    with open_browser() as browser:
        page = create_page(browser, _VIEWPORT)
        sign_in(page, f"{deployment.url}/#/analyses/{analysis['id']}")
        wait_for_layers(page)
        page.evaluate(_DECODE_IMAGES_SCRIPT)
        _, point = find_longest_segment(deployment, analysis, "vein")
        page.mouse.move(*to_screen_point(page, analysis, *point))
        page.get_by_text("Tortuosity 1.").wait_for()
        page.screenshot(path=output_path, quality=88)


def main():
    """Start a temporary service, and overwrite docs/viewer.jpg."""
    with tempfile.TemporaryDirectory() as directory, Deployment(Path(directory)) as deployment:
        deployment.start_server()
        take_screenshot(deployment, SCREENSHOT_PATH)


if __name__ == "__main__":
    main()
