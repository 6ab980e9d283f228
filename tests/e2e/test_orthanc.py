"""A real Orthanc sends each modality through the real pipeline, and receives the results."""

import os
import re
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import pytest
from pydicom.uid import generate_uid

from testkit import dicom
from testkit.cohort_client import expect_status
from testkit.deployment import API_KEY, Deployment
from testkit.pacs import Orthanc, list_analyses, list_deliveries, send_c_store
from testkit.processes import find_free_port, wait_until
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image
from testkit.servers import Postgres, Redis, find_executable

PACS_GUIDE_PATH = Path(__file__).parents[2] / "docs/pacs.md"


def make_instances(modality, study_uid):
    tags = {"StudyInstanceUID": study_uid, "ImageLaterality": "L"}
    if modality == "fundus":
        return [dicom.make_photograph(make_fundus_image(), PixelSpacing=[0.019, 0.019], **tags)]
    if modality == "slo":
        return [dicom.make_infrared(make_slo_image(), **tags), dicom.make_b_scan(**tags)]
    slabs = ("oct_full", "octa_ilm_opl", "octa_full", "choriocapillaris")
    return [dicom.make_en_face(make_octa_image(), slab, **tags) for slab in slabs]


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as server:
        yield server


@pytest.fixture(scope="module")
def transport(request):
    return request.param


@pytest.fixture(scope="module")
def service(transport, orthanc, tmp_path_factory):
    """An embedded service for STOW-RS, or a cluster for C-STORE. Results use the same transport."""
    directory = tmp_path_factory.mktemp(transport)
    settings = {"dicom_port": find_free_port(), "dicom_callers": "ORTHANC@127.0.0.1"}
    with ExitStack() as stack:
        if transport == "stow":
            settings["pacs_url"] = f"{orthanc.url}/dicom-web"
        else:
            settings["pacs_url"] = f"dicom://ORTHANC@127.0.0.1:{orthanc.dicom_port}"
            settings["database_url"] = stack.enter_context(Postgres(directory)).create_database()
            settings["broker_url"] = stack.enter_context(Redis(directory)).url
        deployment = stack.enter_context(Deployment(directory, **settings))
        if transport == "c-store":
            assert deployment.run_command("migrate").returncode == 0
            lane_options = ("--lane", "images", "--lane", "deliveries")
            deployment.start_worker("--concurrency", "1", *lane_options)
        deployment.start_server()
        orthanc.register_service(deployment)
        yield deployment


@pytest.mark.parametrize("transport", ["stow", "c-store"], indirect=True)
@pytest.mark.parametrize("modality", ["fundus", "slo", "octa"])
def test_results_are_stored_in_source_study(
    orthanc, service, transport, modality, study_uid, tmp_path
):
    orthanc_study_id = orthanc.upload_instances(*make_instances(modality, study_uid))
    response = orthanc.send_study(orthanc_study_id, transport)
    has_unsupported_instance = modality != "fundus"
    assert response.is_error == (transport == "stow" and has_unsupported_instance)
    (summary,) = list_analyses(service, study_uid=study_uid)
    analysis_id = summary["id"]
    analysis = service.wait_until_finished(analysis_id)
    assert (analysis["status"], analysis["modality"]) == ("succeeded", modality)
    assert len(analysis["instance_uids"]) == (3 if modality == "octa" else 1)

    def has_attempted_delivery():
        deliveries = list_deliveries(service, analysis_id)
        return any(delivery["finished_at"] or delivery["setback"] for delivery in deliveries)

    wait_until(has_attempted_delivery)
    (delivery,) = list_deliveries(service, analysis_id)
    assert (delivery["status"], delivery["setback"]) == ("succeeded", None)

    results = orthanc.get_result_instances(orthanc_study_id)
    assert sorted(dataset.Modality for _, dataset in results) == ["DOC", "OT", "SEG", "SR"]
    for file, dataset in results:
        assert (dataset.StudyInstanceUID, dataset.PatientName) == (study_uid, "Müller^Zoë")
        assert dataset.ImageLaterality == "L"
        assert dicom.get_validation_errors(file, tmp_path) == []

    orthanc.send_study(orthanc_study_id, transport)
    assert [item["id"] for item in list_analyses(service, study_uid=study_uid)] == [analysis_id]
    assert len(list_deliveries(service, analysis_id)) == 1


@pytest.mark.parametrize("transport", ["stow", "c-store"], indirect=True)
def test_results_of_corrected_eye_supersede_earlier_ones(orthanc, service, transport, study_uid):
    source, _ = make_instances("slo", study_uid)
    orthanc_study_id = orthanc.upload_instances(source)
    for eye in ("L", "R"):
        source.ImageLaterality = eye
        assert send_c_store(service.settings["dicom_port"], source, calling_ae_title="ORTHANC") == [
            0
        ]
        analysis_id = list_analyses(service, study_uid=study_uid)[0]["id"]
        wait_until(partial(list_deliveries, service, analysis_id, status="succeeded"))
    results = [dataset for _, dataset in orthanc.get_result_instances(orthanc_study_id)]
    results.sort(key=lambda dataset: dataset.SeriesNumber)
    assert [" v2 " in dataset.SeriesDescription for dataset in results] == [False] * 4 + [True] * 4
    old_report, report = (dataset for dataset in results if dataset.Modality == "SR")
    (series,) = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == old_report.SOPInstanceUID


@pytest.mark.parametrize("transport", ["stow", "c-store"], indirect=True)
def test_patient_is_found_corrected_and_compared_over_two_visits(orthanc, service, transport):
    client, patient = service.client, {"patient_id": f"follow-up-{transport}"}
    for study_date, angle_degrees in (("20250114", 0), ("20260120", 3)):
        rotation = cv2.getRotationMatrix2D((350, 350), angle_degrees, 1)
        instance = dicom.make_photograph(
            cv2.warpAffine(make_fundus_image(), rotation, (700, 700)),
            StudyInstanceUID=generate_uid(),
            PatientID=patient["patient_id"],
            StudyDate=study_date,
            ImageLaterality="L",
        )
        orthanc_study_id = orthanc.upload_instances(instance)
        assert not orthanc.send_study(orthanc_study_id, transport).is_error
    follow_up, baseline = (
        service.wait_until_finished(item["id"]) for item in list_analyses(service, **patient)
    )
    wait_until(partial(list_deliveries, service, follow_up["id"], status="succeeded"))

    features = expect_status(client.get(follow_up["links"]["geometry"]))["features"]
    vein = max(
        (item["properties"] for item in features if item["properties"]["structure"] == "vein"),
        key=lambda properties: properties.get("length_px", 0),
    )
    expect_status(service.post_revision(follow_up["id"], artery_segments="1"), 422)
    revision = service.revise_analysis(follow_up["id"], artery_segments=str(vein["segment_id"]))
    old_values, values = (item["result"]["biomarkers"] for item in (follow_up, revision))
    assert values["vein.whole.density"] < old_values["vein.whole.density"]
    assert values["artery.whole.density"] > old_values["artery.whole.density"]
    assert values["vessels.whole.density"] == old_values["vessels.whole.density"]
    current_ids = [item["id"] for item in list_analyses(service, all_revisions=False, **patient)]
    assert current_ids == [revision["id"], baseline["id"]]

    pair = {"baseline": baseline["id"], "follow_up": revision["id"]}
    comparison = expect_status(client.post("/v1/comparisons", json=pair), 201)
    assert comparison["registration"]["succeeded"]
    assert comparison["registration"]["residual_px"] < 2
    assert not comparison["biomarkers"]["vessels.whole.density"]["is_significant"]
    (series,) = expect_status(client.get("/v1/timeline", params=patient))["series"]
    assert [(visit["analysis_id"], visit["acquired_at"][:10]) for visit in series["visits"]] == [
        (baseline["id"], "2025-01-14"),
        (revision["id"], "2026-01-20"),
    ]
    assert series["biomarkers"]["vein.whole.density"]["values"][1] == values["vein.whole.density"]
    assert client.get("/v1/timeline.pdf", params=patient).content.startswith(b"%PDF")

    wait_until(partial(list_deliveries, service, revision["id"], status="succeeded"))
    mentions_by_series = {
        dataset.SeriesNumber: b"Corrected: segments relabelled as artery." in file
        for file, dataset in orthanc.get_result_instances(orthanc_study_id)
        if dataset.Modality == "SR"
    }
    assert [mentions_by_series[number] for number in sorted(mentions_by_series)] == [False, True]


@pytest.mark.parametrize("transport", ["stow"], indirect=True)
def test_documented_shell_scripts_succeed(orthanc, service, transport, study_uid, tmp_path):
    find_executable("curl")
    find_executable("jq")
    orthanc.upload_instances(*make_instances("slo", study_uid))
    (upload,) = make_instances("fundus", generate_uid())
    upload_path = tmp_path / "eye.dcm"
    upload_path.write_bytes(dicom.to_bytes(upload))
    environment = {
        "PATH": os.environ["PATH"],
        "FILE": str(upload_path),
        "ORTHANC": orthanc.url,
        "RETINOME": service.url,
        "KEY": API_KEY,
        "STUDY": study_uid,
    }
    round_trip_output, curl_output = (
        subprocess.check_output(["sh", "-c", script], env=environment, text=True, timeout=300)
        for script in re.findall(r"```sh\n(.*?)```", PACS_GUIDE_PATH.read_text(), re.DOTALL)
    )
    assert "slo L: succeeded" in round_trip_output
    assert round_trip_output.count("research use only") == 4
    assert upload.SOPInstanceUID in curl_output
    assert len(list_analyses(service, instance_uid=upload.SOPInstanceUID)) == 1
