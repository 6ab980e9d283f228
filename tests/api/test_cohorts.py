"""The cohort endpoints, and the validation of study and classifier requests."""

import csv
import io
import struct
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest

from retinome.backend.api_keys import create_key
from testkit import dicom
from testkit.cohort_client import CohortClient, expect_status, make_zip
from testkit.cohort_factory import encode_csv, encode_workbook, make_dataset, make_rows
from testkit.deployment import Deployment
from testkit.scripted_jobs import make_noise_image

LIMIT_SETTINGS = {
    "max_upload_mb": 1,
    "max_cohort_upload_mb": 3,
    "max_cohort_files": 40,
    "max_table_mb": 0.5,
    "max_queued": 30,
}
STUDY_COLUMNS = {"label": "diagnosis", "subject": "patient"}
PNG = make_noise_image()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A service with the fake pipeline and low limits."""
    directory = tmp_path_factory.mktemp("cohorts")
    with Deployment(directory, fake_pipeline=True, **LIMIT_SETTINGS) as deployment:
        deployment.start_server()
        yield deployment


@pytest.fixture
def cohort(service):
    return CohortClient(service)


def download_csv_rows(cohort, file_name="biomarkers.csv"):
    """Return the rows of the export `file_name` of `cohort`, as dicts."""
    response = cohort.client.get(f"{cohort.path}/{file_name}")
    assert response.headers["content-disposition"] == f'attachment; filename="{file_name}"'
    return list(csv.DictReader(io.StringIO(response.text)))


def assert_error(response, status, detail_fragment=""):
    """Assert that `response` is an error with `status` whose detail contains `detail_fragment`."""
    assert detail_fragment in expect_status(response, status)["detail"]


def put_workbook(cohort, rows_by_sheet):
    upload = ("labels.xlsx", encode_workbook(rows_by_sheet))
    return cohort.client.put(f"{cohort.path}/labels", files={"labels": upload})


@pytest.mark.parametrize("as_zip", [False, True], ids=["files", "zip"])
def test_upload_creates_one_row_per_grouped_or_rejected_input(service, cohort, as_zip):
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
    files = {
        "a/eye.png": PNG,
        "b/eye.png": make_noise_image(seed=1),
        "scan.octa_ilm_opl.png": PNG,
        "scan.OCT_OPL_BM.png": make_noise_image(seed=2),
        "flow.dcm": dicom.to_bytes(dicom.make_en_face(pixels)),
        "structure.dcm": dicom.to_bytes(dicom.make_en_face(pixels, "oct_full")),
        "b-scan.dcm": dicom.to_bytes(dicom.make_b_scan()),
        "empty.png": b"",
        "labels.xlsx": encode_workbook({"labels": [["file"]]}),
        "huge.png": bytes(1_100_000),
    }
    system_files = {"a/": b"", "a/.DS_Store": b"x", "__MACOSX/a/._eye.png": b"x"}
    items = cohort.add_files({"all.zip": make_zip(files | system_files)} if as_zip else files)
    assert [(item["file_name"], item["error"] and item["error"]["code"]) for item in items] == [
        ("a/eye.png", None),
        ("b/eye.png", None),
        ("scan", None),
        ("flow.dcm", None),
        ("b-scan.dcm", "unsupported_image"),
        ("empty.png", "unreadable_image"),
        ("labels.xlsx", "unreadable_image"),
        ("huge.png", "too_large"),
    ]
    counts = cohort.wait_until_finished()
    assert (counts["total"], counts["succeeded"], counts["failed"]) == (8, 4, 4)
    octa_results = [service.get_analysis(item["id"])["result"] for item in items[2:4]]
    assert [result["image"]["projections"] for result in octa_results] == [
        ["octa_ilm_opl", "oct_opl_bm"],
        ["octa_ilm_opl", "oct_full"],
    ]

    rows = download_csv_rows(cohort)
    assert [row["analysis_id"] for row in rows] == [item["id"] for item in items]
    assert [row["vessels.whole.density"] for row in rows] == ["0.1"] * 4 + [""] * 4
    assert all(row["error"] for row in rows[4:])
    assert [row["column"] for row in download_csv_rows(cohort, "dictionary.csv")] == list(rows[0])

    failed_url = f"{cohort.path}/analyses?status=failed"
    first_page = expect_status(cohort.client.get(f"{failed_url}&limit=3"))
    last_page = expect_status(cohort.client.get(f"{failed_url}&cursor={first_page['next_cursor']}"))
    listed_items = (first_page["items"] + last_page["items"])[::-1]
    assert [{key: item[key] for key in items[0]} for item in listed_items] == items[4:]


def test_repeated_upload_replaces_only_failed_inputs(cohort):
    valid, truncated = cohort.add_files({"1.png": PNG, "2.png": PNG[:99]}, eye="L")
    expect_status(cohort.put_labels([["file", "group"], [1, "MS"], [2, "HC"]]))
    repeated, corrected = cohort.add_files(
        {"1.png": PNG, "2.png": make_noise_image(seed=1)}, eye="L"
    )
    assert repeated["id"] == valid["id"]
    assert corrected["id"] != truncated["id"]
    cohort.wait_until_finished()
    rows = download_csv_rows(cohort)
    assert [(row["file"], row["eye"]) for row in rows] == [("1.png", "L"), ("2.png", "L")]
    assert [row["group"] for row in rows] == ["MS", "HC"]


def test_label_belongs_to_one_of_two_images_with_same_name(cohort):
    def get_groups():
        return [row["group"] for row in download_csv_rows(cohort)]

    [first] = cohort.add_files({"1.png": PNG})
    expect_status(cohort.put_labels([["file", "group"], ["1.png", "MS"]]))
    [second] = cohort.add_files({"1.png": make_noise_image(seed=1)})
    assert get_groups() == ["MS", ""]
    assert_error(cohort.put_labels([["file", "group"], ["1.png", "MS"]]), 422, second["id"])
    label_rows = [["1.png", second["id"], "HC"], ["1.png", first["id"], "MS"]]
    expect_status(cohort.put_labels([["file", "analysis_id", "group"], *label_rows]))
    assert get_groups() == ["MS", "HC"]
    cohort.client.delete(f"/v1/analyses/{first['id']}")
    cohort.add_files({"1.png": make_noise_image(seed=2)})
    assert get_groups() == ["HC", ""]


def test_upload_with_corrected_fields_supersedes_analysis_and_keeps_label(service, cohort):
    archive = {"scans.zip": make_zip({"1.png": PNG})}
    [previous] = cohort.add_files(archive, um_per_px=5, eye="L")
    expect_status(cohort.put_labels([["file", "group"], ["1", "MS"]]))
    for um_per_px in (6, 5):
        [current] = cohort.add_files(archive, um_per_px=um_per_px, eye="OS")
        assert service.get_analysis(previous["id"])["superseded_by"] == current["id"]
        assert cohort.wait_until_finished()["total"] == 1
        [row] = download_csv_rows(cohort)
        assert (row["analysis_id"], row["group"]) == (current["id"], "MS")
        previous = current
    expect_status(cohort.put_labels([["file", "group"], ["1", "HC"]]))
    assert cohort.client.delete(cohort.path).status_code == 204


def test_label_workbook_needs_one_sheet_that_lists_images(cohort):
    cohort.add_files({"1.png": PNG, "2.png": make_noise_image(seed=1)})
    labels = [["file", "group"], [1, "MS"], [2, "HC"]]
    excluded = [["file", "id", "reason"], [2, 7, "blur"]]
    assert_error(put_workbook(cohort, {"all": labels, "excluded": excluded}), 422, "'excluded'")
    code_book = [["file", "The image"], ["group", "MS or HC"]]
    expect_status(put_workbook(cohort, {"codes": code_book, "all": labels}))
    assert [row["group"] for row in download_csv_rows(cohort)] == ["MS", "HC"]


def test_label_columns_give_types_and_classes_of_included_images(cohort):
    path = f"{cohort.path}/labels/columns"
    assert expect_status(cohort.client.get(path))["items"] == []
    items = cohort.add_files({f"{number}.txt": b"No image." for number in range(14)})
    diagnoses = ["rare", "", "M.S.", "ms", "MS", *["control"] * 9]
    rows = [[f"{number}.txt", diagnoses[number], f"{number},5"] for number in range(14)]
    expect_status(cohort.put_labels([["file", "diagnosis", "score"], *rows], delimiter=";"))
    cohort.client.patch(f"{cohort.path}/members/{items[0]['id']}", json={"excluded": True})

    file, diagnosis, score = expect_status(cohort.client.get(path))["items"]

    assert diagnosis == {
        "name": "diagnosis",
        "is_numeric": False,
        "blank_count": 1,
        "distinct_count": 2,
        "values": [{"value": "control", "row_count": 9}, {"value": "M.S.", "row_count": 3}],
    }
    assert (score["is_numeric"], score["distinct_count"], score["values"]) == (True, 13, [])
    assert file["name"] == "file"


def test_labels_are_matched_by_file_name_and_exported(cohort):
    cohort.add_files({f"scans/{index}.png": make_noise_image(seed=index) for index in range(3)})
    header = ["File", "diagnosis", "eye"]
    assert_error(cohort.put_labels([header, [7, "MS", "L"]]), 422, "labels without images: 7")
    assert_error(cohort.put_labels([header, [1, "MS", "L"], [1, "HC", "R"]]), 422, "duplicate")
    assert_error(cohort.put_labels([["who", "what"], [1, "MS"]]), 422, "column 'file'")
    assert_error(cohort.put_labels([header, ["1\0", "MS", "L"]]), 422, "UTF-8")

    label_rows = [["Our study"], [], header, [" 2.PNG", "MS", "L"], [0, "HC", "R"]]
    assert expect_status(cohort.put_labels(label_rows, delimiter=";"))["labels"]["rows"] == 2
    exported_labels = [(row["diagnosis"], row["labels.eye"]) for row in download_csv_rows(cohort)]
    assert exported_labels == [("HC", "R"), ("", ""), ("MS", "L")]

    expect_status(put_workbook(cohort, {"labels": [header, [1, "NMO", "L"]]}))
    assert [row["diagnosis"] for row in download_csv_rows(cohort)] == ["", "NMO", ""]


def test_file_names_are_escaped_and_kept_out_of_paths_and_logs(service):
    cohort = CohortClient(service, 'Mustermann"\r\nX-Set: 1')
    absolute_name = str(service.directory / "Mustermann.png")
    names = ["../../Mustermann.png", absolute_name, "a\\Mustermann.png", "=Mustermann().png"]
    items = cohort.add_files({"Mustermann.zip": make_zip(dict.fromkeys(names, PNG))})
    expect_status(cohort.put_labels([["file", "@note"], [names[-1], "=1+1"]]))
    assert_error(cohort.post_files({"Mustermann.zip": b"PK\x03\x04Mustermann"}), 422)
    assert cohort.wait_until_finished()["succeeded"] == 4
    assert [item["file_name"] for item in items[::2]] == ["Mustermann.png", "a/Mustermann.png"]
    last_row = download_csv_rows(cohort)[-1]
    assert (last_row["file"], last_row["'@note"]) == ("'=Mustermann().png", "'=1+1")
    assert not list(service.directory.parent.rglob("*Mustermann*"))
    assert "Mustermann" not in service.read_logs() + service.client.get("/metrics").text


def test_zip_names_without_utf8_flag_match_labels(cohort):
    decomposed_name = "Mu\u0308ller.png".encode()
    # zipfile sets the UTF-8 flag for any non-ASCII name, so the name is patched in afterwards.
    placeholder = "x" * len(decomposed_name)
    archive = make_zip({placeholder: PNG}).replace(placeholder.encode(), decomposed_name)
    cohort.add_files({"mac.zip": archive})
    expect_status(cohort.put_labels([["file", "group"], ["Müller", "MS"]]))


def make_numbered_files(file_count, content):
    return {f"{index}.png": content for index in range(file_count)}


# Each value is (files, expected status, fragment of the expected detail).
REJECTED_UPLOADS = {
    "zip member count": ({"a.zip": make_zip(make_numbered_files(41, b""))}, 413, "40 files"),
    "zip directory size": ({"a.zip": make_zip(make_numbered_files(4000, b""))}, 413, "40 files"),
    "part count": (make_numbered_files(300, b"x"), 413, "40 files"),
    "uncompressed size": (
        {"a.zip": make_zip({"a.png": PNG, "b.png": bytes(4_000_000)})},
        413,
        "Unpacked",
    ),
    "body size": ({"a.png": bytes(3_100_000)}, 413, "RETINOME_MAX_COHORT_UPLOAD_MB"),
    "queue capacity": (make_numbered_files(31, PNG), 429, "limit is 30"),
    "truncated zip": ({"a.png": PNG, "b.zip": make_zip({"a": PNG})[:-30]}, 422, "b.zip is damaged"),
    "CP850 name": (
        {"a.zip": make_zip({"Joxo.png": PNG}).replace(b"Joxo", "João".encode("cp850"))},
        422,
        "encoding is not UTF-8",
    ),
    "empty zip": ({"a.zip": make_zip({})}, 422, "no files"),
}


@pytest.mark.parametrize("case_name", REJECTED_UPLOADS)
def test_rejected_upload_stores_nothing(cohort, case_name):
    files, status, detail_fragment = REJECTED_UPLOADS[case_name]
    assert_error(cohort.post_files(files), status, detail_fragment)
    assert cohort.get_counts()["total"] == 0


def test_zip_member_is_not_decompressed_beyond_declared_size(cohort):
    actual_size = 50_000_000
    understated_archive = make_zip({"a.png": bytes(actual_size)}).replace(
        struct.pack("<I", actual_size), struct.pack("<I", 999)
    )
    files = {"a.zip": understated_archive, "b.zip": make_zip({"b.png": PNG}, zipfile.ZIP_BZIP2)}
    size_error, compression_error = (item["error"]["detail"] for item in cohort.add_files(files))
    assert "damaged" in size_error
    assert "Deflate" in compression_error


def test_invalid_form_stores_nothing(cohort):
    files = {"1.png": PNG}
    path = f"{cohort.path}/analyses"
    assert_error(cohort.post_files(files, um_per_px=0.01), 422, "millimet")
    assert_error(cohort.post_files(files, scale=1), 422, "no part named 'scale'")
    assert_error(cohort.client.post(path, json={}), 415)
    request = cohort.client.build_request("POST", path, files={"files": ("1.png", PNG)})
    headers = {"Content-Type": request.headers["content-type"]}
    truncated_body = request.read()[:-20]
    assert_error(
        cohort.client.post(path, content=truncated_body, headers=headers), 422, "truncated"
    )
    assert cohort.get_counts()["total"] == 0


def test_submit_study_rejects_invalid_request_with_cause(service, cohort):
    def post_study(**overrides):
        body = {"cohort": cohort.id, **STUDY_COLUMNS, **overrides}
        return service.client.post("/v1/studies", json=body)

    def post_table(data):
        files = {"table": ("t.csv", data)}
        return service.client.post("/v1/studies", files=files, data=STUDY_COLUMNS)

    items = cohort.add_files({f"{index}.png": make_noise_image(seed=index) for index in range(4)})
    cohort.wait_until_finished()
    assert_error(post_study(), 409, "no labels")

    label_rows = [[index, index, index % 2] for index in range(4)]
    expect_status(cohort.put_labels([["file", "patient", "diagnosis"], *label_rows]))
    assert_error(post_study(), 422, "too few subjects")
    assert_error(post_study(label="grade"), 422, "no column 'grade'")
    assert_error(post_study(recipe="best"), 422, "no recipe 'best'")
    assert_error(post_study(ignore=["\0"]), 422, "null character")
    assert_error(post_study(cohort=None), 422, "either")
    assert_error(post_study(name="../x"), 422)
    assert_error(post_study(external_cohort="absent"), 404)

    service.client.delete(f"/v1/analyses/{items[3]['id']}")
    assert_error(post_study(), 422, "'1' has 1")
    assert len(download_csv_rows(cohort)) == 3

    table_rows = make_rows(make_dataset())
    table_rows[3][-1] = "1..2"
    assert_error(post_table(encode_csv(table_rows)), 422, "cell I4")
    assert_error(post_table(bytes(600_000)), 413, "RETINOME_MAX_TABLE_MB")
    assert_error(post_table(make_zip({"xl/sheet.xml": bytes(600_000)})), 413, "0.5 MB")
    assert expect_status(service.client.get("/v1/studies"))["items"] == []


def test_delete_cohort_removes_its_data_and_is_audited(service):
    other_cohort = CohortClient(service)
    cohort = CohortClient(service)
    other_cohort.add_files({"1.png": PNG})
    analysis_ids = {item["id"] for item in cohort.add_files({"1.png": PNG, "2.png": b""})}
    expect_status(cohort.put_labels([["file", "group"], ["1", "MS"]]))
    cohort.wait_until_finished()
    download_csv_rows(cohort)
    page = expect_status(service.client.get("/v1/cohorts?limit=1"))
    assert [item["id"] for item in page["items"]] == [page["next_cursor"]] == [cohort.id]

    assert service.client.delete(cohort.path).status_code == 204
    assert_error(service.client.get(cohort.path), 404)
    assert_error(cohort.post_files({"1.png": PNG}), 404)
    job_ids = {job_id for (job_id,) in service.execute_sql("SELECT id FROM jobs")}
    assert analysis_ids.isdisjoint(service.list_storage_prefixes() | job_ids)
    labels_query = "SELECT 1 FROM cohort_labels WHERE cohort_id = :id"
    assert not service.execute_sql(labels_query, id=cohort.id)
    assert other_cohort.wait_until_finished()["succeeded"] == 1

    events = expect_status(service.client.get("/v1/audit", params={"subject": cohort.id}))["items"]
    actions = [event["action"] for event in reversed(events) if event["action"] != "read_cohort"]
    assert actions == [
        "create_cohort",
        "add_to_cohort",
        "label_cohort",
        "export_cohort",
        "delete_cohort",
    ]


def test_classifier_changes_require_admin_scope(service):
    with service.store.transaction() as session:
        writer = service.make_client(create_key(session, "viewer", "write"))
    name = expect_status(writer.get("/v1/classifiers?modality=fundus"))["items"][0]["name"]
    path = f"/v1/classifiers/{name}"
    for admin_path in ("/v1/classifiers", f"{path}/retire", f"{path}/activate"):
        assert_error(writer.post(admin_path), 403)
    assert_error(writer.delete(path), 403)
    assert_error(service.client.delete(path), 409, "Retire it")
    assert expect_status(service.client.post(f"{path}/retire"))["status"] == "retired"
    assert expect_status(service.client.post(f"{path}/activate"))["status"] == "active"


def test_cohort_exports_parquet_accepts_it_as_labels_and_lists_scores(cohort):
    cohort.add_files({"a.png": PNG, "b.txt": b"?"})
    cohort.wait_until_finished()
    data = cohort.client.get(cohort.created["links"]["parquet"]).content
    assert pq.read_table(io.BytesIO(data))["probability:fundus-dr:dr"].to_pylist() == [0.5, None]
    expect_status(cohort.client.put(f"{cohort.path}/labels", files={"labels": ("t.parquet", data)}))
    data = cohort.client.get("/v1/analyses.parquet", params={"reference": "a.png"}).content
    assert "a.png" in pq.read_table(io.BytesIO(data))["file"].to_pylist()
    items = expect_status(cohort.client.get(f"{cohort.path}/analyses"))["items"]
    assert [(item["outlier_score"], item["is_outlier"]) for item in items] == [(None, False)] * 2
