"""Record the examples of /v1/comparisons."""

from itertools import islice

import numpy as np

from retinome.exports.png import encode_png
from testkit.sample_images import make_fundus_image

_SHIFT_PX = 60
_MAX_ITEM_COUNT = 2


def record_comparison_examples(deployment):
    """Compare a photograph with a crop of it on `deployment`; return the responses by name."""
    pixels = make_fundus_image()
    baseline_id, follow_up_id = (
        deployment.analyze_image(encode_png(np.ascontiguousarray(image)))["id"]
        for image in (pixels, pixels[_SHIFT_PX:])
    )
    request = {"baseline": baseline_id, "follow_up": follow_up_id}
    comparison = deployment.client.post("/v1/comparisons", json=request).json()
    for field in ("biomarkers", "unavailable"):
        comparison[field] = dict(islice(comparison[field].items(), _MAX_ITEM_COUNT))
    comparison["lesions"] = comparison["lesions"][:1]
    comparison["vessels"] = [min(comparison["vessels"], key=lambda vessel: len(vessel["points"]))]
    return {
        "comparison": comparison,
        "comparisons": deployment.client.get("/v1/comparisons").json(),
    }
