"""`retinome serve --demo`: analyze a sample image over HTTP and print the result."""

import shlex
from collections.abc import Iterator

import httpx
import skimage.data

from retinome.biomarkers.catalog import CATALOG
from retinome.db.models.jobs import UNFINISHED_STATUSES
from retinome.exports.png import encode_png
from retinome.schemas import Result
from retinome.settings import Settings

_SUMMARY_BIOMARKERS = (
    "vessels.whole.density",
    "vessels.whole.fractal_dimension",
    "vessels.whole.width_px",
    "vessels.whole.tortuosity_distance",
    "vessels.zone_b.avr",
    "cup.whole.cdr_vertical",
)
_MAX_CONTRIBUTION_COUNT = 5


def run_demo(base_url: str, api_key: str, settings: Settings) -> None:
    """Submit scikit-image's photograph to `base_url`; print a summary and a curl command.

    The photograph and its overlay are written to `settings.data_dir`.
    """
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    sample_path = settings.data_dir.resolve() / "sample.png"
    sample_path.write_bytes(encode_png(skimage.data.retina()))
    print("\nAnalysing scikit-image's photograph. The first start also compiles code.", flush=True)
    headers = {"Authorization": f"Bearer {api_key}", "Prefer": "wait=60"}
    with httpx.Client(base_url=base_url, headers=headers, timeout=None, trust_env=False) as client:
        files = {"image": (sample_path.name, sample_path.read_bytes())}
        analysis = client.post("/v1/analyses", files=files).raise_for_status().json()
        while analysis["status"] in UNFINISHED_STATUSES:
            analysis = client.get(analysis["links"]["self"]).raise_for_status().json()
        if analysis["status"] != "succeeded":
            print(f"The analysis ended as {analysis['status']}: {analysis['error']}", flush=True)
            return
        overlay_png = client.get(analysis["links"]["overlay"]).raise_for_status().content
    overlay_path = sample_path.with_name("sample-overlay.png")
    overlay_path.write_bytes(overlay_png)
    curl_command = ["curl"]
    for name, value in headers.items():
        curl_command += ["-H", f"{name}: {value}"]
    curl_command += ["-F", f"image=@{sample_path}", f"{base_url}/v1/analyses"]
    lines = [
        "",
        *_iter_summary_lines(Result.model_validate(analysis["result"])),
        "",
        f"Result   {base_url}{analysis['links']['self']}",
        f"Overlay  {overlay_path}",
        f"Try it   {base_url}/docs",
        f"Key      {api_key}",
        "",
        shlex.join(curl_command),
        "",
        "Still serving. Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)


def _iter_summary_lines(result: Result) -> Iterator[str]:
    image, quality = result.image, result.quality
    gradability = "gradable" if quality.gradable else f"ungradable ({'; '.join(quality.reasons)})"
    size = f"{image.width} x {image.height}"
    yield f"Image: {image.modality}, {size}, eye {image.eye or 'unknown'}, {gradability}"
    yield f"Masks: {', '.join(result.masks)}"
    values = {name: value for name, value in result.biomarkers.items() if value is not None}
    yield f"{len(values)} biomarkers, among them:"
    for name in _SUMMARY_BIOMARKERS:
        if name in values:
            yield f"  {name:<44}{values[name]:>10.4g}  {CATALOG[name].unit}"
    for prediction in result.predictions:
        probabilities = ", ".join(
            f"{label} {probability:.0%}" for label, probability in prediction.probabilities.items()
        )
        explanation = prediction.explanation
        yield f"{prediction.classifier}: {probabilities}. SHAP values toward {explanation.class_}:"
        for contribution in explanation.contributions[:_MAX_CONTRIBUTION_COUNT]:
            yield f"  {contribution.biomarker:<44}{contribution.shap:>+10.3f}"
    for abstention in result.abstentions:
        yield f"{abstention.classifier} gave no prediction: {abstention.reason}"
