"""Layers, geometry, ETags, download names and the limit on concurrent renders."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import numpy as np
import PIL.Image
import pytest

from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.backend.api_keys import create_key
from retinome_api.responses import make_download_headers
from testkit.deployment import Deployment
from testkit.scripted_jobs import make_noise_image

CACHED_FILE_NAMES = (
    "image.png",
    "image.jpg",
    "overlay.png",
    "overlay.png?zones=true",
    "overlay.jpg",
    "masks/vessels.png",
    "layers/vessels.png",
    "geometry.json",
)


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    """A service of its own, because these tests damage its storage."""
    with Deployment(tmp_path_factory.mktemp("viewer"), fake_pipeline=True) as deployment:
        deployment.start_server()
        yield deployment


@pytest.fixture
def analysis(deployment):
    return deployment.analyze_image({"image": ("Zoë OD.v2.png", make_noise_image())})


def get_upload_path(deployment, analysis):
    return deployment.directory / "data/files" / analysis["id"] / "image"


def test_layer_is_mask_in_overlay_color(deployment, analysis):
    client, links = deployment.make_client(None), analysis["links"]
    layer, mask = (
        PIL.Image.open(io.BytesIO(client.get(links[kind]["vessels"]).content))
        for kind in ("layers", "masks")
    )
    pixels, mask = np.asarray(layer.convert("RGBA")), np.asarray(mask)
    assert np.array_equal(pixels[..., 3] > 0, mask)
    assert np.unique(pixels[mask], axis=0).tolist() == [[*STRUCTURE_COLORS["vessels"], 191]]
    assert deployment.client.get(f"{links['self']}/layers/faz.png").status_code == 404


def test_signed_links_serve_geometry_and_jpeg(deployment, analysis):
    client, links = deployment.make_client(None), analysis["links"]
    response = client.get(links["geometry"])
    assert response.headers["content-type"] == "application/geo+json"
    assert "field" in {item["properties"]["structure"] for item in response.json()["features"]}
    for name in ("image_jpeg", "overlay_jpeg"):
        image = PIL.Image.open(io.BytesIO(client.get(links[name]).content))
        assert (image.format, image.width) == ("JPEG", analysis["result"]["image"]["width"])


def test_etag_gives_304_without_decoding_until_deletion(deployment, analysis):
    client, path = deployment.client, analysis["links"]["self"]
    etags = {name: client.get(f"{path}/{name}").headers["etag"] for name in CACHED_FILE_NAMES}
    assert len(set(etags.values())) == len(etags)
    assert client.get(analysis["links"]["image"]).headers["etag"] == etags["image.png"]
    assert client.get(f"{path}/image.png", headers={"If-None-Match": '"0"'}).status_code == 200
    get_upload_path(deployment, analysis).write_bytes(b"")
    deployment.execute_sql("DELETE FROM masks WHERE analysis_id = :id", id=analysis["id"])

    def revalidate(client):
        return {
            client.get(f"{path}/{name}", headers={"If-None-Match": f'"0", W/{etag}'}).status_code
            for name, etag in etags.items()
        }

    assert revalidate(client) == {304}
    assert revalidate(deployment.make_client(None)) == {401}
    client.delete(path).raise_for_status()
    assert revalidate(client) == {404}


@pytest.mark.parametrize("name", ["overlay.png", "geometry.json", "report.pdf", "biomarkers.csv"])
def test_download_is_named_after_image(deployment, analysis, name):
    response = deployment.client.get(f"{analysis['links']['self']}/{name}")
    _, ascii_name, encoded_name = response.headers["content-disposition"].split("; ")
    assert ascii_name == f'filename="Zo_ OD.v2-{name}"'
    assert unquote(encoded_name) == f"filename*=UTF-8''Zoë OD.v2-{name}"


def test_download_headers_neutralize_special_characters():
    headers = make_download_headers("inline", 'a"\r\n/\\\u202e\udcff;b.png')
    assert headers["Content-Disposition"] == (
        "inline; filename=\"a________b.png\"; filename*=UTF-8''a_______%3Bb.png"
    )


def test_waiting_overlay_requests_do_not_stall_key_lookup(deployment, analysis):
    with deployment.store.transaction() as session:
        client = deployment.make_client(create_key(session, "viewer", "read"))
    path, upload_path = analysis["links"]["self"], get_upload_path(deployment, analysis)
    saved_path = upload_path.rename(upload_path.with_name("saved"))
    os.mkfifo(upload_path)  # Each render blocks until the pipe is closed.
    with ThreadPoolExecutor(60) as executor, upload_path.open("r+b", buffering=0):
        futures = [executor.submit(client.get, f"{path}/overlay.png") for _ in range(60)]
        try:
            for _ in range(20):
                assert client.get(f"{path}/layers/vessels.png", timeout=30).status_code == 200
            assert not any(future.done() for future in futures)
        finally:
            saved_path.replace(upload_path)
    assert sum(future.result().status_code == 200 for future in futures) >= 57
