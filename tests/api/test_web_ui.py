"""What the API provides for the web UI: its files, thumbnails and the scope of a key."""

import io

import numpy as np
import PIL.Image
import pytest

from retinome.backend.api_keys import create_key
from retinome.exports.png import encode_png
from retinome.exports.preview import encode_preview
from retinome.images.image import Image, Spacing
from testkit.sample_images import make_fundus_image


def test_page_files_are_revalidated_and_confined_to_their_directory(service):
    client = service.make_client(None)
    policy = client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    path = "/page/vendor/preact/preact.mjs"
    response = client.get(path)
    assert response.headers["Content-Type"].startswith("text/javascript")
    assert client.get(path, headers={"If-None-Match": response.headers["ETag"]}).status_code == 304
    for missing_path in ("vendor", "missing.js", "%2e%2e/app.py", "%00", "a" * 5000):
        assert client.get(f"/page/{missing_path}").json()["code"] == "not_found"


def test_read_key_returns_name_and_scope(service):
    with service.store.transaction() as session:
        secret = create_key(session, "reading-room", "read")
    key_info = service.make_client(secret).get("/v1/key").json()
    assert key_info == {"name": "reading-room", "scope": "read"}
    assert service.make_client(None).get("/v1/key").status_code == 401


def test_thumbnail_is_stored_made_again_if_missing_and_deleted(service):
    analysis_id = service.analyze_image(encode_png(make_fundus_image()[:350]))["id"]
    path = f"/v1/analyses/{analysis_id}"
    query = "SELECT jpeg FROM thumbnails WHERE analysis_id = :id"
    [(jpeg,)] = service.execute_sql(query, id=analysis_id)
    thumbnail = PIL.Image.open(io.BytesIO(jpeg))
    red, _, blue = thumbnail.getpixel((128, 100))
    assert (thumbnail.size, red > 2 * blue) == ((256, 128), True)

    service.execute_sql("DELETE FROM thumbnails WHERE analysis_id = :id", id=analysis_id)
    assert service.client.get(f"{path}/thumbnail.jpg").content == jpeg
    assert service.execute_sql(query, id=analysis_id) == [(jpeg,)]
    service.client.delete(path)
    assert service.execute_sql(query, id=analysis_id) == []
    assert service.client.get(f"{path}/thumbnail.jpg").status_code == 404


@pytest.mark.parametrize(
    ("shape", "spacing", "expected_size"),
    [((100, 120), None, (120, 100)), ((250, 1000), Spacing(3, 12), (256, 256))],
)
def test_encode_preview_has_square_pixels_and_never_enlarges(shape, spacing, expected_size):
    jpeg = encode_preview(Image(np.zeros(shape, np.uint8), spacing=spacing))
    assert PIL.Image.open(io.BytesIO(jpeg)).size == expected_size
