"""The screens of studies, associations, reference ranges and models."""

import re

import pytest
from playwright.sync_api import expect

from retinome.biomarkers.catalog import CATALOG
from testkit.browser import PHONE_VIEWPORT, choose_files, has_horizontal_overflow
from testkit.clinical_tables import encode_columns, make_control_columns
from testkit.cohort_client import CohortClient, expect_status, make_slo_cohort
from testkit.cohort_factory import encode_csv, read_csv_records

STUDIED_BIOMARKERS = ("vessels.whole.width_px", "vein.whole.width_px")
INTERNAL_NAME = re.compile(r"\w\.(whole|zone_b)\.|--[a-z]|/v1/|`")


@pytest.fixture(scope="module")
def cohort(workstation):
    """Fourteen IR-SLO scans, whose cases have wider vessels."""
    client = CohortClient(workstation, "MS")
    files, (header, *rows) = make_slo_cohort(range(14))
    client.add_files(files, modality="slo")
    rows = [[*row, 40 + row[0], 110 + row[0] * 5 % 14, "FFMM"[row[0] % 4]] for row in rows]
    expect_status(client.put_labels([[*header, "age", "sbp", "sex"], *rows]))
    client.wait_until_finished()
    yield client
    client.client.delete(client.path)


def open_form(open_page, cohort, noun):
    page = open_page(f"#/cohorts/{cohort.id}?tab=studies")
    page.get_by_role("link", name=f"New {noun}").click()
    return page


def confirm_dialog(page, action):
    page.get_by_role("dialog").get_by_role("button", name=action).click()


def run_small_study(cohort):
    """Return a finished study of two of the cohort's biomarkers. All would take a minute."""
    records = read_csv_records(cohort.client.get(f"{cohort.path}/biomarkers.csv").content)
    names = [name for name in records[0] if name not in CATALOG or name in STUDIED_BIOMARKERS]
    table = encode_csv([names, *([record[name] for name in names] for record in records)])
    fields = {"label": "diagnosis", "subject": "patient"}
    response = cohort.client.post("/v1/studies", files={"table": ("a.csv", table)}, data=fields)
    study = expect_status(response, 202)
    while not study["finished_at"]:
        study = cohort.client.get(study["links"]["self"], headers={"Prefer": "wait=60"}).json()
    return study


def test_study_is_read_activated_and_retired(workstation, open_page, cohort):
    study = run_small_study(cohort)

    page = open_page(f"#/studies/{study['id']}")

    row = page.get_by_role("row", name="Nested cross-validation")
    expect(row).to_contain_text(f"{study['result']['performance']['auroc']:.2f} (")
    expect(page.get_by_role("img", name="ROC curve")).to_be_visible()
    assert not INTERNAL_NAME.search(page.locator("main").inner_text())
    with page.context.expect_page() as report:
        page.get_by_role("button", name="Open report").click()
    expect(report.value.locator("body")).to_contain_text("AUROC")

    page.get_by_label("Name on reports").fill("Our MS")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Retire Our-MS")).to_be_visible()
    page.get_by_role("link", name="Models").click()
    page.get_by_role("article").get_by_role("button", name="Retire Our-MS").click()
    confirm_dialog(page, "Retire")

    expect(page.get_by_role("article", name="Our-MS")).to_contain_text("Retired")
    assert workstation.client.get("/v1/classifiers/Our-MS").json()["status"] == "retired"


def test_study_form_keeps_values_after_errors_and_study_is_canceled(open_page, cohort):
    page = open_form(open_page, cohort, "study")
    page.get_by_label("Outcome column").select_option("sbp")
    page.get_by_label("age", exact=True).check()
    run_button = page.get_by_role("button", name="Run study")
    page.route("**/v1/studies", lambda route: route.abort(), times=1)
    run_button.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")

    with page.expect_request("**/v1/studies") as request:
        run_button.click()

    expected = {"label": "sbp", "task": "regression", "adjust": ["age"]}
    assert expected.items() <= request.value.post_data_json.items()
    expect(page.get_by_role("alert")).to_contain_text("20")

    page.get_by_label("Outcome column").select_option("diagnosis")
    page.get_by_label("Control class").select_option(label="control (7 images)")
    page.get_by_label("Decision threshold").select_option(label="At 90% sensitivity")
    page.get_by_label("Prevalence").fill("2,5 %")
    run_button.click()

    expect(page.get_by_role("progressbar")).to_be_visible()
    design = cohort.client.get(f"/v1/studies/{page.url.rpartition('/')[2]}").json()["design"]
    expected = {"subject": "patient", "operating_point": "sensitivity=0.9", "prevalence": 0.025}
    assert expected.items() <= design.items()

    page.get_by_role("button", name="Stop study").click()
    confirm_dialog(page, "Stop")

    expect(page.get_by_text("It was stopped")).to_be_visible()
    page.get_by_role("button", name="Delete study").click()
    confirm_dialog(page, "Delete")
    expect(page.get_by_role("link", name="New study")).to_be_visible()


def test_association_is_run_and_read_with_read_key(open_page, make_key, cohort):
    page = open_page()
    page.route("**/v1/analyses", lambda route: route.fulfill(status=403))
    choose_files(page, "Add images", {"other.png": b"x"})
    page.get_by_role("button", name="Analyse 1 image").click()
    page.get_by_text("Not sent", exact=True).wait_for()  # It must not block the cohort.
    page.evaluate(f"location.hash = '#/cohorts/{cohort.id}?tab=studies&new=associations'")
    page.get_by_label("Outcome column").select_option("sbp")
    page.get_by_label("Step of the outcome").fill("10")
    page.get_by_label("age", exact=True).check()

    page.get_by_role("button", name="Run association").click()

    expect(page.get_by_role("table", name="Associations")).to_contain_text("per 10 of sbp")
    expect(page.get_by_text("adjusted for age")).to_be_visible()
    expect(page.locator(".notes")).to_contain_text("having no value in any row")
    expect(page.get_by_text("it has no values")).to_have_count(0)
    assert not INTERNAL_NAME.search(page.locator("main").inner_text())

    page = open_page("#/studies", make_key("read").secret, viewport=PHONE_VIEWPORT)
    page.route("**/v1/associations/*", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Association with sbp").click()

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with page.expect_download() as download:
        page.get_by_role("button", name="Table (CSV)").click()
    assert b"beta_per_sd" in download.value.path().read_bytes()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    assert not has_horizontal_overflow(page)


def test_reference_range_of_small_cohort_shows_reason(open_page, cohort):
    page = open_form(open_page, cohort, "reference range")
    page.get_by_label("Diagnosis column").select_option("diagnosis")
    page.get_by_label("Control class").select_option("control")

    page.get_by_role("button", name="Run reference range").click()

    expect(page.get_by_role("alert")).to_contain_text("40")


def test_reference_range_is_activated_only_by_administrator(workstation, open_page, make_key):
    files = {"table": ("controls.csv", encode_columns(make_control_columns()))}
    fit = workstation.client.post("/v1/reference-fits", files=files, data={"subject": "patient"})
    address = f"#/ranges/{fit.json()['id']}"
    writer_page = open_page(address, make_key("write").secret)
    expect(writer_page.get_by_text("Only an administrator can activate it")).to_be_visible()
    page = open_page(address)

    page.get_by_label("Name on reports").fill("clinic")
    page.get_by_role("button", name="Activate reference range").click()

    expect(page.get_by_role("button", name="Retire clinic")).to_be_visible()
    writer_page.route("**/v1/reference-ranges", lambda route: route.abort(), times=1)
    writer_page.get_by_role("link", name="Models").click()
    expect(writer_page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(writer_page.get_by_role("article", name="clinic")).to_contain_text("Women aged")
    expect(writer_page.get_by_role("button", name="Retire")).to_have_count(0)

    page.get_by_role("link", name="Models").click()
    for action in ("Retire", "Delete"):
        page.get_by_role("article").get_by_role("button", name=f"{action} clinic").click()
        confirm_dialog(page, action)

    expect(page.get_by_text("None yet")).to_be_visible()
    assert workstation.client.get("/v1/reference-ranges").json()["items"] == []
