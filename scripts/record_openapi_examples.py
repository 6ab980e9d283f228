"""Record the examples of /docs from a running service.

Usage: python -m scripts.record_openapi_examples
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import skimage.data

from retinome.exports.png import encode_png
from retinome_api.openapi_examples import EXAMPLES_PATH
from scripts.association_examples import record_association_examples
from scripts.cohort_examples import record_cohort_examples
from scripts.comparison_examples import record_comparison_examples
from scripts.pacs_examples import record_pacs_examples
from scripts.revision_examples import record_revision_examples
from testkit.deployment import Deployment

_MAX_BIOMARKER_COUNT = 4
_MAX_CSV_COLUMN_COUNT = 11


def truncate_analysis(analysis):
    """Cut the biomarkers and SHAP contributions of `analysis` to a few, in place, and return it."""
    result = analysis["result"]
    measured_names = [name for name, value in result["biomarkers"].items() if value is not None]
    unavailable_names = list(result["unavailable"])[:1]
    selected_names = measured_names[:_MAX_BIOMARKER_COUNT] + unavailable_names
    result["biomarkers"] = {name: result["biomarkers"][name] for name in selected_names}
    result["unavailable"] = {name: result["unavailable"][name] for name in unavailable_names}
    for prediction in result["predictions"]:
        del prediction["explanation"]["contributions"][_MAX_BIOMARKER_COUNT:]
    return analysis


def record_analysis_examples(deployment):
    """Analyze a photograph on `deployment`, and return the responses by example name."""
    get = deployment.client.get
    files = {"image": ("retina.png", encode_png(skimage.data.retina()))}
    queued_analysis = deployment.post_analysis(files, reference="ACC-0042").json()
    canceled_id = deployment.submit_analysis(files)
    canceled_analysis = deployment.client.post(f"/v1/analyses/{canceled_id}/cancel").json()
    succeeded_analysis = truncate_analysis(deployment.wait_until_finished(queued_analysis["id"]))
    catalog = get("/v1/biomarkers").json()
    header, row = get("/v1/analyses.csv?status=succeeded").text.splitlines()
    metric_lines = get("/metrics").text.splitlines()
    workers = get("/v1/workers").json()
    geometry = get(succeeded_analysis["links"]["geometry"]).json()
    # The shortest feature of each kind.
    features = sorted(geometry["features"], key=lambda feature: -len(str(feature)))
    features_by_kind = {feature["properties"]["kind"]: feature for feature in features}
    return {
        "geometry": {**geometry, "features": list(features_by_kind.values())},
        "queued": queued_analysis,
        "canceled": canceled_analysis,
        "succeeded": succeeded_analysis,
        "page": get("/v1/analyses?status=succeeded").json(),
        "csv": "\n".join(
            ",".join([*line.split(",")[:_MAX_CSV_COLUMN_COUNT], "..."]) for line in (header, row)
        ),
        "catalogue": {
            **catalog,
            "items": catalog["items"][:2],
            "labels": dict(list(catalog["labels"].items())[:2]),
        },
        "workers": {**workers, "items": [{**workers["items"][0], "hostname": "worker-1"}]},
        "audit": get("/v1/audit", params={"subject": canceled_id}).json(),
        "metrics": "\n".join(line for line in metric_lines if "retinome_job" in line),
    }


def record_patient_examples(deployment):
    """Analyze two visits of a patient on `deployment`, and return the responses by example name."""
    patient = {"patient_id": "P-17"}
    for day, pixels in (("2025-03-04", np.s_[:]), ("2026-03-10", np.s_[8:, 8:])):
        image = encode_png(skimage.data.retina()[pixels])
        deployment.analyze_image(image, acquired_at=day, **patient)
    timeline = deployment.client.get("/v1/timeline", params=patient).json()
    for series in timeline["series"]:
        del series["key_biomarkers"][1:]
        series["biomarkers"] = {
            name: series["biomarkers"][name] for name in series["key_biomarkers"]
        }
    deletion = deployment.client.delete("/v1/patients", params=patient).json()
    return {"timeline": timeline, "patient_deletion": deletion}


def main():
    """Record every example, and overwrite the API's openapi_examples.json."""
    with tempfile.TemporaryDirectory() as directory, Deployment(Path(directory)) as deployment:
        deployment.start_server()
        examples = record_analysis_examples(deployment) | record_cohort_examples(deployment)
        examples |= record_association_examples(deployment)
        examples |= record_revision_examples(deployment, examples["succeeded"]["id"])
        truncate_analysis(examples["revision"])
        examples |= record_comparison_examples(deployment)
        examples |= record_patient_examples(deployment)
    examples |= record_pacs_examples()
    text = json.dumps(examples, indent=2, ensure_ascii=False)
    EXAMPLES_PATH.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
