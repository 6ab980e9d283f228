"""The OpenAPI examples for revisions and cohort membership."""

from testkit.cohort_client import CohortClient, expect_status


def record_revision_examples(deployment, analysis_id):
    """Correct `analysis_id` on `deployment`, and return the responses by example name."""
    client = deployment.client
    queued_revision = expect_status(deployment.post_revision(analysis_id, fov_mm="13"), 202)
    revision = deployment.wait_until_finished(queued_revision["id"])
    path = revision["links"]["self"]
    cohort = CohortClient(deployment, "Screening, 2026")
    expect_status(cohort.post_members(revision["id"]))
    examples = {
        "queued_revision": queued_revision,
        "revision": revision,
        "revisions": expect_status(client.get(f"{path}/revisions")),
        "memberships": expect_status(client.get(f"{path}/cohorts")),
        "reanalysis": expect_status(client.post(f"{cohort.path}/reanalyze"), 202),
    }
    cohort.wait_until_finished()
    return examples
