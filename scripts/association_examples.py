"""The OpenAPI examples for associations and reference ranges, from synthetic tables."""

from scripts.cohort_examples import truncate_json
from testkit.clinical_tables import encode_columns, make_clinical_columns, make_control_columns
from testkit.cohort_client import expect_status


def record_job_examples(client, name, path, columns, fields):
    """Submit `columns` with `fields` to `path`, and return the examples of the job kind `name`."""
    files = {"table": ("biomarkers.csv", encode_columns(columns))}
    queued_job, second_job = (
        expect_status(client.post(path, files=files, data=fields), 202) for _ in range(2)
    )
    canceled_job = expect_status(client.post(f"{second_job['links']['self']}/cancel"))
    job = queued_job
    while not job["finished_at"]:
        job = expect_status(client.get(job["links"]["self"], headers={"Prefer": "wait=60"}))
    return {
        f"queued_{name}": queued_job,
        f"canceled_{name}": canceled_job,
        name: truncate_json(job),
        f"{name}s": client.get(path).json(),
        f"{name}_report": f"{client.get(job['links']['report']).text[:200]}...",
    }


def record_association_examples(deployment):
    """Run associations and a reference fit on `deployment`, and return the examples by name."""
    client = deployment.client
    fields = {"outcome": "sbp", "subject": "patient", "adjust": ["age", "sex"], "per": 10}
    columns = make_clinical_columns()
    examples = record_job_examples(client, "association", "/v1/associations", columns, fields)
    fields, columns = {"subject": "patient", "name": "clinic"}, make_control_columns()
    examples |= record_job_examples(client, "reference_fit", "/v1/reference-fits", columns, fields)
    path = "/v1/reference-ranges"
    activation = {"fit": examples["reference_fit"]["id"]}
    return examples | {
        "reference_range": expect_status(client.post(path, json=activation), 201),
        "reference_ranges": client.get(path).json(),
        "reference_range_file": truncate_json(
            client.get(f"{path}/clinic/reference_range.json").json()
        ),
        "retired_reference_range": client.post(f"{path}/clinic/retire").json(),
    }
