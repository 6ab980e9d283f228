"""The OpenAPI examples for cohorts, studies and classifiers, from synthetic IR-SLO scans."""

from testkit.cohort_client import CohortClient, expect_status, make_slo_cohort, make_zip

_MAX_ITEM_COUNT = 2
_MAX_UNTRUNCATED_MAPPING_LENGTH = 12
_MAX_CSV_COLUMN_COUNT = 10


def truncate_json(value):
    """Return `value` with each list, and each long mapping of floats, cut to its first items."""
    if isinstance(value, list):
        return [truncate_json(item) for item in value[:_MAX_ITEM_COUNT]]
    if not isinstance(value, dict):
        return value
    items = list(value.items())
    is_numeric = all(isinstance(item, float) for item in value.values())
    if is_numeric and len(items) > _MAX_UNTRUNCATED_MAPPING_LENGTH:
        del items[_MAX_ITEM_COUNT:]
    return {key: truncate_json(item) for key, item in items}


def record_cohort_examples(deployment):
    """Run a cohort and a study on `deployment`, and return the responses by example name."""
    get, post = deployment.client.get, deployment.client.post
    files, labels = make_slo_cohort(range(14))
    cohort = CohortClient(deployment, "MS, 2026")
    upload = {"notes.txt": b"Not an image.", "scans.zip": make_zip(files)}
    upload_result = expect_status(cohort.post_files(upload, modality="slo"), 202)
    cohort.wait_until_finished()
    expect_status(cohort.put_labels(labels))
    request = {"cohort": cohort.id, "label": "diagnosis", "subject": "patient", "name": "slo-ms"}
    queued_study = expect_status(post("/v1/studies", json=request), 202)
    second_study = expect_status(post("/v1/studies", json=request), 202)
    canceled_study = expect_status(post(f"{second_study['links']['self']}/cancel"))
    study = queued_study
    while not study["finished_at"]:
        study = expect_status(get(study["links"]["self"], headers={"Prefer": "wait=60"}))
    classifier = expect_status(post("/v1/classifiers", json={"study": study["id"]}), 201)
    csv_lines = get(f"{cohort.path}/biomarkers.csv").text.splitlines()
    dictionary_lines = get(f"{cohort.path}/dictionary.csv").text.splitlines()
    return {
        "new_cohort": cohort.created,
        "added": truncate_json(upload_result),
        "cohort": get(cohort.path).json(),
        "cohorts": get("/v1/cohorts").json(),
        "members": get(f"{cohort.path}/analyses?limit=1").json(),
        "label_columns": get(f"{cohort.path}/labels/columns").json(),
        "cohort_csv": "\n".join(
            ",".join([*line.split(",")[:_MAX_CSV_COLUMN_COUNT], "..."])
            for line in (csv_lines[0], csv_lines[2])
        ),
        "dictionary": "\n".join([*dictionary_lines[:3], "...", dictionary_lines[-1]]),
        "recipes": get("/v1/studies/recipes").json(),
        "queued_study": queued_study,
        "canceled_study": canceled_study,
        "study": truncate_json(study),
        "studies": get("/v1/studies").json(),
        "study_files": truncate_json(get(study["links"]["files"]).json()),
        "study_report": f"{get(study['links']['report']).text[:200]}...",
        "classifier": truncate_json(classifier),
        "classifiers": truncate_json(get("/v1/classifiers").json()),
        "classifier_file": truncate_json(get("/v1/classifiers/slo-ms/classifier.json").json()),
        "retired": truncate_json(post("/v1/classifiers/slo-ms/retire").json()),
    }
