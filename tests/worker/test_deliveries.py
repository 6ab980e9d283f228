"""Webhooks, and the delivery of results to an unreliable PACS."""

import json

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE, evt
from standardwebhooks import Webhook

from retinome.backend.jobs import queue
from retinome.db.models.jobs import Job
from testkit import dicom
from testkit.cohort_client import CohortClient
from testkit.deployment import Deployment
from testkit.pacs import (
    WEBHOOK_SECRET,
    RecordingHttpServer,
    list_analyses,
    list_deliveries,
    make_stow_failure_body,
    post_stow,
    send_c_store,
)
from testkit.processes import find_free_port, wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image

PIXELS = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)


def wait_for_webhook_event(receiver, job_id):
    """Return the first event about `job_id`, after verifying its signature."""
    request = wait_until(lambda: receiver.find_requests(job_id))[0]
    return Webhook(WEBHOOK_SECRET).verify(request.body, request.headers)


def wait_for_delivery(deployment, job_id, predicate):
    return wait_until(lambda: list(filter(predicate, list_deliveries(deployment, job_id))))[0]


def wait_for_delivery_error(deployment, job_id, message_fragment):
    return wait_for_delivery(
        deployment, job_id, lambda delivery: message_fragment in (delivery["setback"] or "")
    )


def wait_for_finished_delivery(deployment, job_id):
    return wait_for_delivery(deployment, job_id, lambda delivery: delivery["finished_at"])


@pytest.fixture
def empty_queue(pacs_deployment):
    """No earlier test's webhook is pending, so none can consume this test's mock responses."""
    query = "SELECT id FROM jobs WHERE finished_at IS NULL"
    wait_until(lambda: not pacs_deployment.execute_sql(query))


@pytest.mark.parametrize(
    ("action", "status"), [("succeed", "succeeded"), ("reject", "failed"), ("crash", "failed")]
)
def test_webhook_is_sent_once_and_holds_only_job_id(
    pacs_deployment, webhook_receiver, action, status
):
    job_id = ScriptedJob(pacs_deployment, action, reference="Mustermann").id
    event = wait_for_webhook_event(webhook_receiver, job_id)
    assert event.pop("timestamp")
    assert event == {"type": f"analysis.{status}", "data": {"id": job_id}}
    deliveries = list_deliveries(pacs_deployment, job_id)
    assert [delivery["destination"] for delivery in deliveries] == [webhook_receiver.url]


def test_webhook_is_sent_for_canceled_analysis(pacs_deployment, webhook_receiver):
    job = ScriptedJob(pacs_deployment, "wait").wait_until_started()
    pacs_deployment.client.post(f"/v1/analyses/{job.id}/cancel")
    job.release_job()
    assert wait_for_webhook_event(webhook_receiver, job.id)["type"] == "analysis.canceled"


def test_webhook_is_sent_for_canceled_study(pacs_deployment, webhook_receiver):
    job = Job(kind="study", lane="studies", max_attempts=1, time_limit_s=1)
    with pacs_deployment.store.transaction() as session:
        queue.enqueue_job(session, job)
        queue.cancel_job(session, job.id)
    assert wait_for_webhook_event(webhook_receiver, job.id)["type"] == "study.canceled"


def test_webhook_inherits_priority_of_interactive_pacs_or_cohort_analysis(
    pacs_deployment, webhook_receiver, study_uid
):
    (cohort_analysis,) = CohortClient(pacs_deployment).add_files({"1.png": make_noise_image()})
    post_stow(pacs_deployment, dicom.make_infrared(PIXELS, StudyInstanceUID=study_uid))
    (pacs_analysis,) = list_analyses(pacs_deployment, study_uid=study_uid)
    interactive_id = pacs_deployment.submit_analysis(make_noise_image())
    job_ids = (interactive_id, pacs_analysis["id"], cohort_analysis["id"])
    query = "SELECT DISTINCT priority FROM jobs WHERE :id IN (id, after_id)"
    for expected_priority, job_id in enumerate(job_ids):
        assert wait_for_webhook_event(webhook_receiver, job_id)["type"] == "analysis.succeeded"
        assert pacs_deployment.execute_sql(query, id=job_id) == [(expected_priority,)]


@pytest.mark.usefixtures("empty_queue")
def test_webhook_is_retried_with_same_id_and_follows_no_redirect(pacs_deployment, webhook_receiver):
    webhook_receiver.responses.append((307, b""))
    job_id = ScriptedJob(pacs_deployment, "succeed").id
    delivery = wait_for_finished_delivery(pacs_deployment, job_id)
    assert (delivery["status"], delivery["attempts"]) == ("succeeded", 2)
    requests = webhook_receiver.find_requests(job_id)
    paths_and_ids = [(request.path, request.headers["webhook-id"]) for request in requests]
    assert paths_and_ids == [("/hook?token=private", delivery["id"])] * 2
    assert "private" not in pacs_deployment.read_logs()
    assert "private" not in str(pacs_deployment.execute_sql("SELECT payload FROM jobs"))


@pytest.mark.usefixtures("empty_queue")
def test_webhook_is_not_retried_after_410(pacs_deployment, webhook_receiver):
    webhook_receiver.responses.append((410, b""))
    job_id = ScriptedJob(pacs_deployment, "succeed").id
    delivery = wait_for_finished_delivery(pacs_deployment, job_id)
    assert (delivery["error"]["code"], delivery["attempts"]) == ("undeliverable", 1)


def test_delivery_request_fails_without_pacs_url(pacs_deployment):
    analysis = pacs_deployment.analyze_image(dicom.to_bytes(dicom.make_infrared(PIXELS)))
    response = pacs_deployment.client.post(f"{analysis['links']['self']}/deliveries")
    assert "RETINOME_PACS_URL" in response.json()["detail"]


def test_stow_delivery_of_upload_starts_on_request_and_is_retried_until_complete(tmp_path):
    partial_failure = json.dumps({"00081198": {"vr": "SQ", "Value": [{}]}}).encode()
    dicom_port = find_free_port()
    settings = {"pacs_token": "t", "dicom_port": dicom_port, "dicom_callers": "CAMERA@192.0.2.1"}
    with (
        RecordingHttpServer() as pacs,
        Deployment(tmp_path, fake_pipeline=True, pacs_url=pacs.url, **settings) as service,
    ):
        pacs.responses += [(202, partial_failure), (200, b"<html>Sign in</html>")]
        service.start_server()
        assert send_c_store(dicom_port, dicom.make_infrared(PIXELS)) is None
        job_id = service.analyze_image(dicom.to_bytes(dicom.make_infrared(PIXELS)))["id"]
        assert list_deliveries(service, job_id) == []
        delivery_id = service.client.post(f"/v1/analyses/{job_id}/deliveries").json()["id"]
        assert wait_for_delivery_error(service, job_id, "did not store 1 of 4")["next_attempt_at"]
        wait_for_delivery_error(service, job_id, "not DICOM JSON")
        service.client.post(f"/v1/analyses/{job_id}/deliveries")
        delivery = wait_for_finished_delivery(service, job_id)
        assert (delivery["id"], delivery["status"]) == (delivery_id, "succeeded")
        report = service.client.get(f"/v1/analyses/{job_id}/dicom/report.dcm").content
    assert [request.path for request in pacs.requests] == ["/studies"] * 3
    assert all(report in request.body for request in pacs.requests)
    assert pacs.requests[0].headers["Authorization"] == "Bearer t"


def test_stow_delivery_is_not_repeated_for_duplicate_refusal_or_superseded_result(tmp_path):
    instance = dicom.make_infrared(PIXELS)
    with (
        RecordingHttpServer() as pacs,
        Deployment(tmp_path, fake_pipeline=True, pacs_url=pacs.url) as service,
    ):
        service.start_server()

        def send_correction(patient_id, responses):
            pacs.responses[:] = responses
            instance.PatientID = patient_id
            post_stow(service, instance)
            return list_analyses(service)[0]["id"]

        duplicate_id = send_correction("1", [(409, make_stow_failure_body(*[45070] * 4))])
        assert wait_for_finished_delivery(service, duplicate_id)["status"] == "succeeded"
        refused_id = send_correction("2", [(202, make_stow_failure_body(0x0122))])
        delivery = wait_for_finished_delivery(service, refused_id)
        assert (delivery["error"]["code"], delivery["attempts"]) == ("undeliverable", 1)
        delayed_id = send_correction("3", [(503, b"")] * 9)
        wait_for_delivery_error(service, delayed_id, "HTTP 503")
        send_correction("4", [(503, b"")] * 9)
        assert wait_for_finished_delivery(service, delayed_id)["status"] == "canceled"
        response = service.client.post(f"/v1/analyses/{delayed_id}/deliveries")
        assert (response.status_code, "superseded" in response.text) == (409, True)


def test_c_store_delivery_survives_kill_and_stores_accepted_sop_classes(tmp_path):
    pacs_port = find_free_port()
    stored_datasets = []

    def handle_store(event):
        stored_datasets.append(event.dataset)
        return 0x0000  # Success

    settings = {"pacs_url": f"dicom://OLD@127.0.0.1:{pacs_port}", "lease_s": 6}
    with Deployment(tmp_path, fake_pipeline=True, **settings) as service:
        server = service.start_server()
        post_stow(service, dicom.make_infrared(PIXELS))
        server.kill()
        server.start()
        (analysis,) = list_analyses(service)
        wait_for_delivery_error(service, analysis["id"], "cannot be reached")
        server.kill()
        pacs = AE("OLD")
        pacs.add_supported_context(uid.SecondaryCaptureImageStorage, uid.ImplicitVRLittleEndian)
        pacs_server = pacs.start_server(
            ("127.0.0.1", pacs_port), block=False, evt_handlers=[(evt.EVT_C_STORE, handle_store)]
        )
        service.callback(pacs_server.shutdown)
        server.start()
        delivery = wait_for_finished_delivery(service, analysis["id"])
        assert "does not accept Segmentation" in delivery["error"]["detail"]
    assert [dataset.StudyInstanceUID for dataset in stored_datasets] == [dicom.STUDY_UID]
