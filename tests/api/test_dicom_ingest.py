"""Receiving DICOM instances by STOW-RS and C-STORE."""

import random
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from retinome.db.models import Base
from retinome.errors import ConfigurationError
from retinome.images.io.dicom.dataset import read_instance
from retinome.settings import Settings
from testkit import dicom
from testkit.pacs import list_analyses, list_deliveries, make_stow_request, post_stow, send_c_store
from testkit.processes import wait_until

GRAY_PIXELS = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
PROJECTIONS = ("oct_full", "octa_ilm_opl", "octa_full", "oct_opl_bm")
STATUS_SUCCESS = 0x0000
STATUS_UNSUPPORTED_IMAGE = 0xC001
STATUS_CANNOT_UNDERSTAND = 0xC000
DICOM_PREAMBLE_AND_PREFIX_BYTES = 132


@pytest.fixture
def dicom_port(pacs_deployment):
    return pacs_deployment.settings["dicom_port"]


def make_slo_instance(study_uid, **tags):
    return dicom.make_infrared(GRAY_PIXELS, StudyInstanceUID=study_uid, **tags)


def make_octa_instances(study_uid, **tags):
    """Return the en face instances of one scan, one for each of PROJECTIONS."""
    return [
        dicom.make_en_face(GRAY_PIXELS, projection, StudyInstanceUID=study_uid, **tags)
        for projection in PROJECTIONS
    ]


def wait_for_analyses(deployment, **filters):
    """Return the analyses that match `filters`, newest first, once all have finished."""
    summaries = list_analyses(deployment, **filters)
    return [deployment.wait_until_finished(summary["id"]) for summary in summaries]


def read_output(deployment, analysis, kind):
    return read_instance(deployment.client.get(analysis["links"]["dicom"][kind]).content)


def test_stow_reports_status_of_each_instance(pacs_deployment, study_uid):
    valid = make_slo_instance(study_uid)
    b_scan = dicom.make_b_scan(StudyInstanceUID=study_uid)
    truncated = make_slo_instance(study_uid)
    truncated_file = dicom.to_bytes(truncated)[:-100]
    response = post_stow(pacs_deployment, valid, b_scan, truncated_file, b"not DICOM")
    assert response.status_code == 202
    assert response.headers["content-type"] == "application/dicom+json"
    body = Dataset.from_json(response.json())
    (stored_item,) = body.ReferencedSOPSequence
    assert stored_item.ReferencedSOPInstanceUID == valid.SOPInstanceUID
    assert "WarningReason" not in stored_item
    failure_reasons = [item.FailureReason for item in body.FailedSOPSequence]
    assert failure_reasons == [STATUS_UNSUPPORTED_IMAGE, *[STATUS_CANNOT_UNDERSTAND] * 2]
    assert "B-scan" in body.FailedSOPSequence[0].TextValue
    assert body.FailedSOPSequence[1].ReferencedSOPInstanceUID == truncated.SOPInstanceUID
    (analysis,) = list_analyses(pacs_deployment, study_uid=study_uid)
    assert (analysis["instance_uids"], analysis["reference"]) == ([valid.SOPInstanceUID], "A17")
    assert pacs_deployment.store.storage.read(analysis["id"], "image") == dicom.to_bytes(valid)


def test_stow_names_cause_for_oversized_image_and_volume(pacs_deployment, study_uid):
    oversized_volume = dicom.make_b_scan(StudyInstanceUID=study_uid)
    oversized_image = make_slo_instance(study_uid)
    oversized_volume.PixelData = oversized_image.PixelData = bytes(2_100_000)
    instances = (oversized_volume, oversized_image, make_slo_instance(study_uid))
    body = Dataset.from_json(post_stow(pacs_deployment, *instances).json())
    volume_item, failed_item = body.FailedSOPSequence
    assert "B-scan" in volume_item.TextValue
    assert failed_item.ReferencedSOPInstanceUID == oversized_image.SOPInstanceUID
    assert "RETINOME_MAX_UPLOAD_MB" in failed_item.TextValue
    assert len(list_analyses(pacs_deployment, study_uid=study_uid)) == 1


def test_stow_fails_instance_with_wrong_or_missing_study_uid(pacs_deployment, study_uid):
    path = f"/dicomweb/studies/{study_uid}"
    other_study_instance = make_slo_instance(f"{study_uid[:-2]}.1")
    assert post_stow(pacs_deployment, other_study_instance, path=path).status_code == 409
    assert "StudyInstanceUID" in post_stow(pacs_deployment, make_slo_instance(None)).text
    assert list_analyses(pacs_deployment, study_uid=study_uid) == []
    assert post_stow(pacs_deployment, make_slo_instance(study_uid), path=path).status_code == 200
    audit_rows = pacs_deployment.execute_sql("SELECT * FROM audit_events")
    assert study_uid not in pacs_deployment.read_logs() + str(audit_rows)


@pytest.mark.parametrize(
    ("content_type", "transform_body", "expected_status"),
    [
        ("Multipart/Related; type=application/dicom; boundary=frontier", bytes, 200),
        ('multipart/related; boundary="frontier"', lambda body: b"preamble\r\n" + body[:-2], 200),
        ("multipart/related; boundary=frontier", lambda body: body[:-20], 400),
        ("multipart/related; boundary=frontier", lambda _: b"", 400),
        ("multipart/related; boundary=other", bytes, 400),
        ("multipart/related; boundary=frontier", lambda body: body * 500, 413),
        ('multipart/related; type="application/dicom+json"; boundary=frontier', bytes, 415),
        ("multipart/related", bytes, 415),
        ("application/dicom", bytes, 415),
    ],
)
def test_stow_validates_content_type_and_body(
    pacs_deployment, study_uid, content_type, transform_body, expected_status
):
    body = transform_body(make_stow_request(make_slo_instance(study_uid))["content"])
    headers = {"Content-Type": content_type}
    response = pacs_deployment.client.post("/dicomweb/studies", content=body, headers=headers)
    assert response.status_code == expected_status
    expected_count = 1 if expected_status == 200 else 0
    assert len(list_analyses(pacs_deployment, study_uid=study_uid)) == expected_count


@pytest.mark.filterwarnings("ignore")
def test_stow_survives_corrupt_headers(pacs_deployment, study_uid):
    rng = random.Random(0)
    corrupt_files = []
    for instance in (make_slo_instance(study_uid), *make_octa_instances(study_uid)) * 12:
        data = bytearray(dicom.to_bytes(instance))
        header_end = len(data) - GRAY_PIXELS.size
        for _ in range(3):
            value = rng.choice(b"\0\1\\\xff9A")
            data[rng.randrange(DICOM_PREAMBLE_AND_PREFIX_BYTES, header_end)] = value
        corrupt_files.append(bytes(data))
    assert post_stow(pacs_deployment, *corrupt_files).status_code == 202


def test_concurrent_and_repeated_sends_are_deduplicated(pacs_deployment, dicom_port, study_uid):
    instances = [
        make_slo_instance(study_uid),
        make_slo_instance(study_uid),
        *make_octa_instances(study_uid),
    ]
    files = [dicom.to_bytes(instance) for instance in instances] * 3
    with ThreadPoolExecutor(len(files)) as pool:
        responses = pool.map(lambda file: post_stow(pacs_deployment, file), files)
        assert {response.status_code for response in responses} == {200}
    assert send_c_store(dicom_port, *instances) == [STATUS_SUCCESS] * len(instances)
    analyses = list_analyses(pacs_deployment, study_uid=study_uid)
    instance_counts = sorted(len(analysis["instance_uids"]) for analysis in analyses)
    assert instance_counts == [1, 1, len(PROJECTIONS)]
    id_rows = pacs_deployment.execute_sql("SELECT id FROM analyses")
    assert pacs_deployment.list_storage_prefixes() == {analysis_id for (analysis_id,) in id_rows}


def test_en_face_instances_are_grouped_by_scan(pacs_deployment, study_uid):
    left_scan = make_octa_instances(study_uid)
    right_scan = make_octa_instances(study_uid, volume="2.25.2001", ImageLaterality="R")
    for left_and_right in zip(left_scan, right_scan, strict=True):
        for instance in left_and_right:
            assert post_stow(pacs_deployment, instance).status_code == 200
    assert len(list_analyses(pacs_deployment, study_uid=study_uid)) == 2
    for scan in (left_scan, right_scan):
        (analysis,) = list_analyses(pacs_deployment, instance_uid=scan[-1].SOPInstanceUID)
        assert set(analysis["instance_uids"]) == {instance.SOPInstanceUID for instance in scan}
        result = pacs_deployment.wait_until_finished(analysis["id"])["result"]
        assert set(result["image"]["projections"]) == set(PROJECTIONS)


def test_late_projection_restarts_failed_analysis_and_supersedes_result(pacs_deployment, study_uid):
    structural, superficial, full_thickness, _ = instances = make_octa_instances(study_uid)
    post_stow(pacs_deployment, structural)
    (summary,) = list_analyses(pacs_deployment, study_uid=study_uid)
    failure = pacs_deployment.wait_until_finished(summary["id"])
    assert "without a superficial" in failure["error"]["detail"]
    post_stow(pacs_deployment, superficial)
    first = pacs_deployment.wait_until_finished(summary["id"])
    assert len(first["result"]["image"]["projections"]) == 2
    assert post_stow(pacs_deployment, full_thickness, *instances).status_code == 200
    second, unchanged = wait_for_analyses(pacs_deployment, study_uid=study_uid)
    assert (second["supersedes"], unchanged["superseded_by"]) == (first["id"], second["id"])
    assert unchanged["result"] == first["result"]
    assert set(second["result"]["image"]["projections"]) == set(PROJECTIONS)
    overlay = read_output(pacs_deployment, second, "overlay")
    assert overlay.SourceImageSequence[0].ReferencedSOPInstanceUID == superficial.SOPInstanceUID
    assert overlay.SeriesNumber > read_output(pacs_deployment, first, "overlay").SeriesNumber


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("PatientID", "P-0043"),
        ("PatientName", "Other^Name"),
        ("ImageLaterality", "R"),
        ("PixelSpacing", [0.02, 0.02]),
        ("StudyInstanceUID", uid.generate_uid()),
        ("PixelData", GRAY_PIXELS[::-1].tobytes()),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_corrected_instance_supersedes_analysis(
    pacs_deployment, dicom_port, study_uid, keyword, value
):
    instance = make_slo_instance(study_uid)
    post_stow(pacs_deployment, instance)
    (first,) = wait_for_analyses(pacs_deployment, study_uid=study_uid)
    setattr(instance, keyword, value)
    assert send_c_store(dicom_port, instance, instance) == [STATUS_SUCCESS] * 2
    second, unchanged = wait_for_analyses(pacs_deployment, instance_uid=instance.SOPInstanceUID)
    assert (second["supersedes"], second["superseded_by"]) == (first["id"], None)
    assert (unchanged["superseded_by"], unchanged["result"]) == (second["id"], first["result"])
    old_report = read_output(pacs_deployment, first, "measurements")
    assert pacs_deployment.client.delete(first["links"]["self"]).status_code == 204
    report = read_output(pacs_deployment, second, "measurements")
    assert (report.PatientID, report.PatientName) == (instance.PatientID, instance.PatientName)
    (study,) = report.PredecessorDocumentsSequence
    (series,) = study.ReferencedSeriesSequence
    assert (study.StudyInstanceUID, series.SeriesInstanceUID) == (
        study_uid,
        old_report.SeriesInstanceUID,
    )
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == old_report.SOPInstanceUID


def test_corrected_scan_gets_one_current_analysis(pacs_deployment, study_uid):
    instances = make_octa_instances(study_uid)
    post_stow(pacs_deployment, *instances)
    (first,) = wait_for_analyses(pacs_deployment, study_uid=study_uid)
    for instance in instances:
        instance.PatientName = "Other^Name"
    with ThreadPoolExecutor(len(instances)) as pool:
        responses = pool.map(lambda instance: post_stow(pacs_deployment, instance), instances)
        assert {response.status_code for response in responses} == {200}
    analyses = list_analyses(pacs_deployment, study_uid=study_uid)
    (current,) = [analysis for analysis in analyses if not analysis["superseded_by"]]
    assert len(current["instance_uids"]) == len(PROJECTIONS)
    assert current["id"] != first["id"]


def test_corrected_projection_joins_its_scan(pacs_deployment, study_uid):
    instances = make_octa_instances(study_uid)
    instances[2].ImageLaterality = "R"
    post_stow(pacs_deployment, *instances)
    assert len(wait_for_analyses(pacs_deployment, study_uid=study_uid)) == 2
    instances[2].ImageLaterality = "L"
    post_stow(pacs_deployment, instances[2])
    current, *superseded = wait_for_analyses(pacs_deployment, study_uid=study_uid)
    assert [analysis["superseded_by"] for analysis in superseded] == [current["id"]] * 2
    assert len(current["instance_uids"]) == len(PROJECTIONS)
    assert (
        len(read_output(pacs_deployment, current, "measurements").PredecessorDocumentsSequence) == 2
    )


def test_transcoded_or_annotated_copy_is_duplicate(pacs_deployment, study_uid):
    instance = make_slo_instance(study_uid)
    files = [dicom.to_bytes(instance)]
    instance.StudyDescription, instance.PatientName = "Added by a router", "Müller^Zoë^^"
    frames = {
        uid.JPEGLosslessSV1: dicom.encode_lossless_jpeg(GRAY_PIXELS),
        uid.JPEGBaseline8Bit: imagecodecs.jpeg8_encode(GRAY_PIXELS, level=90),
    }
    for syntax, frame in frames.items():
        files.append(dicom.to_bytes(dicom.set_encapsulated_frame(instance, syntax, frame)))
    assert post_stow(pacs_deployment, *files).status_code == 200
    assert len(list_analyses(pacs_deployment, study_uid=study_uid)) == 1


def test_similar_image_in_lossy_syntax_is_correction(pacs_deployment, study_uid):
    instance = make_slo_instance(study_uid)
    post_stow(pacs_deployment, instance)
    pixels = GRAY_PIXELS.copy()
    pixels[:32] += 20  # A mean difference of 5 levels.
    frame = imagecodecs.jpeg8_encode(pixels, level=95)
    instance = dicom.set_encapsulated_frame(instance, uid.JPEGBaseline8Bit, frame)
    post_stow(pacs_deployment, dicom.to_bytes(instance))
    second, first = list_analyses(pacs_deployment, study_uid=study_uid)
    assert second["supersedes"] == first["id"]


def test_reused_uid_of_other_patient_is_analyzed_separately(pacs_deployment, study_uid):
    instance = make_slo_instance(study_uid)
    post_stow(pacs_deployment, instance)
    instance.PatientID, instance.PixelData = "P-0043", GRAY_PIXELS[::-1].tobytes()
    post_stow(pacs_deployment, instance, instance)
    analyses = list_analyses(pacs_deployment, study_uid=study_uid)
    assert [analysis["superseded_by"] for analysis in analyses] == [None, None]


@pytest.mark.parametrize(("fields", "expected"), [({}, "A17"), ({"reference": "own"}, "own")])
def test_upload_reference_defaults_to_accession_number(
    pacs_deployment, study_uid, fields, expected
):
    files = {"image": dicom.to_bytes(make_slo_instance(study_uid))}
    response = pacs_deployment.client.post("/v1/analyses", files=files, data=fields)
    assert response.json()["reference"] == expected


def test_upload_is_indexed_by_uid_and_own_outputs_are_ignored(
    pacs_deployment, dicom_port, study_uid
):
    source = make_slo_instance(study_uid)
    analysis = pacs_deployment.analyze_image(dicom.to_bytes(source))
    outputs = [
        pacs_deployment.client.get(url).content for url in analysis["links"]["dicom"].values()
    ]
    assert post_stow(pacs_deployment, *outputs).status_code == 200
    assert send_c_store(dicom_port, *map(read_instance, outputs)) == [STATUS_SUCCESS] * 4
    for filters in ({"study_uid": study_uid}, {"instance_uid": source.SOPInstanceUID}):
        matches = list_analyses(pacs_deployment, **filters)
        assert [match["id"] for match in matches] == [analysis["id"]]


def test_deleted_scan_leaves_no_data_and_can_be_resent(pacs_deployment, study_uid):
    instances = make_octa_instances(study_uid)
    post_stow(pacs_deployment, *instances)
    analysis_id = list_analyses(pacs_deployment, study_uid=study_uid)[0]["id"]
    pacs_deployment.wait_until_finished(analysis_id)
    wait_until(lambda: list_deliveries(pacs_deployment, analysis_id, status="succeeded"))
    assert pacs_deployment.client.delete(f"/v1/analyses/{analysis_id}").status_code == 204
    assert analysis_id not in pacs_deployment.list_storage_prefixes()
    for table_name in Base.metadata.tables.keys() - {"audit_events"}:
        rows = pacs_deployment.execute_sql(f"SELECT * FROM {table_name}")
        assert analysis_id not in str(rows), table_name
    post_stow(pacs_deployment, *instances)
    assert len(list_analyses(pacs_deployment, study_uid=study_uid)) == 1


def test_c_store_accepts_any_class_and_syntax_and_audits_caller(
    pacs_deployment, dicom_port, study_uid
):
    compressed = dicom.set_encapsulated_frame(
        make_slo_instance(study_uid), uid.JPEGLosslessSV1, dicom.encode_lossless_jpeg(GRAY_PIXELS)
    )
    private_class = dicom.make_instance(
        GRAY_PIXELS, "1.2.276.0.75.2.2.40.6", StudyInstanceUID=study_uid
    )
    corrupt = make_slo_instance(study_uid, Rows=256)
    statuses = send_c_store(dicom_port, compressed, private_class, corrupt)
    assert statuses == [STATUS_SUCCESS, STATUS_UNSUPPORTED_IMAGE, STATUS_CANNOT_UNDERSTAND]
    (analysis,) = list_analyses(pacs_deployment, study_uid=study_uid)
    assert pacs_deployment.wait_until_finished(analysis["id"])["status"] == "succeeded"
    audit_page = pacs_deployment.client.get("/v1/audit", params={"subject": analysis["id"]}).json()
    first_event = audit_page["items"][-1]
    assert (first_event["actor"], first_event["address"]) == ("(C-STORE CAMERA)", "127.0.0.1")
    for patient_identifier in ("ller^Zo", "P-0042"):
        assert patient_identifier not in pacs_deployment.read_logs()


def test_c_echo_succeeds_for_listed_caller(dicom_port):
    camera = AE("CAMERA")
    camera.add_requested_context(Verification)
    association = camera.associate("127.0.0.1", dicom_port, ae_title="RETINOME")
    assert association.send_c_echo().Status == STATUS_SUCCESS
    association.release()


@pytest.mark.parametrize("ae_title", ["UNLISTED", "ELSEWHERE"])
def test_c_store_rejects_unlisted_title_or_address(
    pacs_deployment, dicom_port, study_uid, ae_title
):
    instance = make_slo_instance(study_uid)
    assert send_c_store(dicom_port, instance, calling_ae_title=ae_title) is None
    assert list_analyses(pacs_deployment, study_uid=study_uid) == []


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_c_store_fails_oversized_instance_alone(pacs_deployment, dicom_port, study_uid, syntax):
    pixels = np.random.default_rng(0).integers(0, 256, (2400, 2400), np.uint8)
    oversized = dicom.make_infrared(pixels, StudyInstanceUID=study_uid)
    oversized.file_meta.TransferSyntaxUID = syntax
    valid = make_slo_instance(study_uid)
    camera = AE("CAMERA")
    for instance in (oversized, valid):
        camera.add_requested_context(instance.SOPClassUID, instance.file_meta.TransferSyntaxUID)
    association = camera.associate("127.0.0.1", dicom_port, ae_title="RETINOME")
    responses = [association.send_c_store(instance) for instance in (oversized, oversized, valid)]
    association.release()
    statuses = [response.Status for response in responses]
    assert statuses == [STATUS_CANNOT_UNDERSTAND, STATUS_CANNOT_UNDERSTAND, STATUS_SUCCESS]
    assert "RETINOME_MAX_UPLOAD_MB" in responses[0].ErrorComment
    (analysis,) = list_analyses(pacs_deployment, study_uid=study_uid)
    assert analysis["instance_uids"] == [valid.SOPInstanceUID]


@pytest.mark.parametrize(
    ("proposals", "expected_syntaxes"),
    [
        ([[uid.JPEGBaseline8Bit, uid.ImplicitVRLittleEndian]], [uid.ImplicitVRLittleEndian]),
        ([[uid.JPEG2000, uid.JPEGLSNearLossless, uid.JPEGLosslessSV1]], [uid.JPEGLosslessSV1]),
        ([[uid.MPEG2MPML, "1.2.3.4", uid.JPEGBaseline8Bit]], [uid.JPEGBaseline8Bit]),
        ([[uid.MPEG2MPML], [uid.RLELossless]], [uid.RLELossless]),
        ([[uid.JPEGBaseline8Bit], [uid.RLELossless]], [uid.JPEGBaseline8Bit, uid.RLELossless]),
        ([[uid.MPEG2MPML]], [uid.MPEG2MPML]),
    ],
)
def test_c_store_prefers_readable_lossless_syntax(dicom_port, proposals, expected_syntaxes):
    camera = AE("CAMERA")
    for syntaxes in proposals:
        camera.add_requested_context(uid.OphthalmicPhotography8BitImageStorage, syntaxes)
    association = camera.associate("127.0.0.1", dicom_port, ae_title="RETINOME")
    accepted_syntaxes = [context.transfer_syntax[0] for context in association.accepted_contexts]
    association.release()
    assert accepted_syntaxes == expected_syntaxes


@pytest.mark.parametrize(
    ("settings", "expected_setting_name"),
    [
        ({"dicom_port": 11112}, "DICOM_CALLERS"),
        ({"dicom_port": 11112, "dicom_callers": "CAMERA"}, "DICOM_CALLERS"),
        ({"pacs_url": "dicom://127.0.0.1:104"}, "PACS_URL"),
        ({"pacs_url": "http://user:hunter2/web"}, "PACS_URL"),
        ({"webhook_urls": "http://127.0.0.1/hook"}, "WEBHOOK_SECRET"),
        ({"webhook_urls": "http://127.0.0.1/hook", "webhook_secret": "hunter2"}, "WEBHOOK_SECRET"),
    ],
)
def test_settings_reject_incomplete_configuration(settings, expected_setting_name):
    with pytest.raises(ConfigurationError, match=f"RETINOME_{expected_setting_name}") as error_info:
        Settings(**settings)
    assert "hunter2" not in str(error_info.value)
