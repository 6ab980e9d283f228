"""The screens of a cohort: its images, its sheet and its tables."""

import re

from playwright.sync_api import expect

from testkit import dicom
from testkit.browser import PHONE_VIEWPORT, choose_files, has_horizontal_overflow
from testkit.cohort_client import CohortClient, make_slo_scan
from testkit.cohort_factory import encode_csv, read_csv_records
from testkit.sample_images import make_octa_image


def test_cohort_is_built_reviewed_exported_and_deleted(
    workstation, open_page, photograph, tmp_path
):
    (directory := tmp_path / "scans").mkdir()
    (directory / "1.png").write_bytes(make_slo_scan(101, is_case=False))
    (directory / "notes.txt").write_text("No image.")
    (directory / "sheet.csv").write_text("file\n1.png")
    page = open_page("#/cohorts")
    page.get_by_label("Name of a new cohort").fill("Pilot <i>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Pilot <i>")
    path = f"/v1/cohorts/{page.url.rpartition('/')[2]}"

    page.route(f"**{path}/analyses", lambda route: route.abort(), times=1)
    page.get_by_label("Add directory").set_input_files(directory)
    page.get_by_role("button", name="Analyse 2 images").click()
    expect(page.get_by_text("2 of 2 uploads sent")).to_be_visible()
    page.get_by_role("button", name="Add from the worklist").click()
    page.get_by_role("dialog").get_by_label("Search").fill(photograph["patient_id"])
    page.get_by_label("Select the 1 image shown").check()
    page.get_by_role("button", name="Add 1 image").click()

    cards = page.get_by_role("list", name="Contact sheet").get_by_role("listitem")
    expect(cards).to_contain_text(["Refused", "Quality", "Quality"])
    page.get_by_role("button", name="Exclude visit 1.jpg").press("Enter")
    expect(page.locator(".patient-banner")).to_contain_text("1 excluded")
    page.get_by_label("Show").select_option("excluded")
    page.reload()
    expect(cards).to_have_text([re.compile(r"visit 1\.jpg")])

    page.get_by_role("button", name="Sheet").click()
    choose_files(page, "Add sheet", {"bad.csv": encode_csv([["file", "group"], ["2.png", "MS"]])})
    expect(page.get_by_role("alert")).to_contain_text("2.png")
    choose_files(page, "Add sheet", {"good.csv": encode_csv([["file", "group"], ["1.png", "MS"]])})
    expect(page.get_by_role("table", name="Columns")).to_contain_text("MS (1)")

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Measurements (CSV)").click()
    records = read_csv_records(download.value.path().read_bytes().removeprefix(b"\xef\xbb\xbf"))
    assert {record["file"]: record["group"] for record in records} == {
        "scans/1.png": "MS",
        "scans/notes.txt": "",
    }
    page.get_by_role("button", name="Manage").click()
    page.get_by_role("button", name="Delete cohort").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cohorts")
    assert workstation.client.get(path).status_code == 404
    assert workstation.get_analysis(photograph["id"])["status"] == "succeeded"


def test_cohort_groups_projections_and_is_analyzed_again(workstation, open_page):
    cohort = CohortClient(workstation, "Angiograms")
    scans = {
        f"eye {slab}.png": make_slo_scan(102, is_case=False) for slab in ("superficial", "deep")
    }
    page = open_page(f"#/cohorts/{cohort.id}")

    choose_files(page, "Add images", scans)
    page.get_by_role("button", name="Analyse 1 image").click()

    expect(page.get_by_text("1 of 1 upload sent")).to_be_visible()
    assert cohort.wait_until_finished()["succeeded"] == 1
    (member,) = cohort.client.get(f"{cohort.path}/analyses").json()["items"]
    image = workstation.get_analysis(member["id"])["result"]["image"]
    assert set(image["projections"]) == {"octa_ilm_opl", "octa_deep"}
    assert cohort.put_labels([["file", "group"], ["eye superficial.png", "MS"]]).is_success

    page.get_by_role("button", name="Manage").click()
    page.get_by_role("button", name="Analyse all again").click()
    page.get_by_role("dialog").get_by_role("button", name="Analyse again").click()

    expect(page.get_by_text("1 image will be analysed again")).to_be_visible()
    cohort.wait_until_finished()
    assert workstation.get_analysis(member["id"])["superseded_by"]


def test_cohort_gets_one_result_for_dicom_images_of_scan(workstation, open_page):
    cohort = CohortClient(workstation, "En face")
    files = {
        f"IM{index}": dicom.to_bytes(dicom.make_en_face(make_octa_image(), slab))
        for index, slab in enumerate(("octa_deep", "octa_ilm_opl"))
    }
    page = open_page(f"#/cohorts/{cohort.id}")

    choose_files(page, "Add images", files)
    page.get_by_role("button", name="Analyse 2 images").click()

    cards = page.get_by_role("list", name="Contact sheet").get_by_role("listitem")
    expect(cards).to_have_text([re.compile("IM1.*P-0042.*Left eye.*Quality")])
    (member,) = cohort.client.get(f"{cohort.path}/analyses").json()["items"]
    image = workstation.get_analysis(member["id"])["result"]["image"]
    assert set(image["projections"]) == {"octa_ilm_opl", "octa_deep"}


def test_cohort_with_read_key_has_no_controls_and_recovers_from_network_error(
    workstation, open_page, make_key, photograph
):
    cohort = CohortClient(workstation, "Shared")
    cohort.post_members(photograph["id"])
    page = open_page("#/cohorts", make_key("read").secret, viewport=PHONE_VIEWPORT)
    page.route(f"**{cohort.path}/analyses?*", lambda route: route.abort(), times=1)
    controls = page.get_by_text(re.compile("^(Create|Add|Exclude|Delete|Analyse all)\\b"))
    link = page.get_by_role("link", name="Shared")
    expect(link).to_be_visible()
    expect(controls).to_have_count(0)

    link.click()

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("link", name="visit 1.jpg")).to_be_visible()
    for tab in ("Images", "Sheet", "Studies", "Export", "Manage"):
        page.get_by_role("button", name=tab, exact=True).click()
        expect(page.get_by_role("button", name=tab, exact=True, pressed=True)).to_be_visible()
        expect(controls).to_have_count(0)
        assert not has_horizontal_overflow(page)
    cohort.client.delete(cohort.path)
