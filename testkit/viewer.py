"""Helpers that read and operate the image of the web UI in a Playwright page."""

import io

import numpy as np
import PIL.Image
import shapely

_COUNT_COLORS_SCRIPT = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const counts = new Map();
    for (let i = 0; i < data.length; i += 4) {
        const color = data[i] << 16 | data[i + 1] << 8 | data[i + 2];
        if (data[i + 3]) counts.set(color, (counts.get(color) ?? 0) + 1);
    }
    return [...counts];
}"""


def wait_for_layers(page):
    """Wait until the image, the masks and the geometry of an analysis are drawn."""
    page.locator(".mask-layer").wait_for()
    page.locator("img.leaflet-image-layer").last.wait_for()
    page.locator(".vessel-values, .handle, .brush-crosshair").first.wait_for(state="attached")


def count_mask_colors(page):
    """Return the number of pixels of each `#rrggbb` color in the mask layer."""
    counts = page.locator(".mask-layer").evaluate(_COUNT_COLORS_SCRIPT)
    return {f"#{color:06x}": count for color, count in counts}


def get_image_box(page):
    """Return the `x`, `y`, `width` and `height` of the whole image on the screen."""
    return page.locator(".mask-layer").bounding_box()


def to_screen_point(page, analysis, x, y):
    """Return the screen position of the pixel (`x`, `y`) of the image of `analysis`."""
    box, image = get_image_box(page), analysis["result"]["image"]
    return (
        box["x"] + (x + 0.5) * box["width"] / image["width"],
        box["y"] + (y + 0.5) * box["height"] / image["height"],
    )


def drag_mouse(page, start, end):
    """Drag with the left button between two screen positions."""
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def find_longest_segment(deployment, analysis, structure):
    """Return the properties of the longest segment of `structure`, and an (x, y) on it.

    The point is the farthest from all other segments, so it is at no crossing.
    """
    features = deployment.client.get(analysis["links"]["geometry"]).json()["features"]
    segments = [feature for feature in features if feature["properties"]["kind"] == "segment"]
    longest = max(
        (segment for segment in segments if segment["properties"]["structure"] == structure),
        key=lambda segment: segment["properties"]["length_px"],
    )
    other_lines = shapely.MultiLineString(
        [segment["geometry"]["coordinates"] for segment in segments if segment is not longest]
    )
    points = longest["geometry"]["coordinates"][1:-1]
    distances = shapely.distance(shapely.points(points), other_lines)
    return longest["properties"], points[distances.argmax()]


def fetch_mask(deployment, analysis, structure):
    """Return the (height, width) boolean mask of `structure`."""
    content = deployment.client.get(analysis["links"]["masks"][structure]).content
    return np.asarray(PIL.Image.open(io.BytesIO(content)), np.bool_)
