"""The patient screen, and the comparison of two visits."""

import io
import re

import PIL.Image
import PIL.ImageFilter
import pytest
from playwright.sync_api import expect

from testkit.browser import PHONE_VIEWPORT, has_horizontal_overflow

PATIENT_ID = "T/7 <b>&"
PATIENT_ADDRESS = "#/patient?patient_id=T%2F7+%3Cb%3E%26"
LEFT_EYE, RIGHT_EYE = "Left eye (OS)", "Right eye (OD)"


@pytest.fixture(scope="module")
def visit_ids(workstation, fundus_jpeg):
    """The ids of two visits of a left eye, whose upper vessels widen, and one of a right eye."""
    baseline = PIL.Image.open(io.BytesIO(fundus_jpeg))
    follow_up, box = baseline.rotate(3, PIL.Image.Resampling.BICUBIC), (150, 80, 550, 260)
    follow_up.paste(follow_up.filter(PIL.ImageFilter.MinFilter(3)).crop(box), box)
    right_eye = baseline.transpose(PIL.Image.Transpose.FLIP_LEFT_RIGHT)
    ids = []
    for image, date in (
        (baseline, "2024-01-15"),
        (follow_up, "2026-02-20"),
        (right_eye, "2024-01-15"),
    ):
        image.save(buffer := io.BytesIO(), "PNG")
        files = {"image": ("eye.png", buffer.getvalue())}
        ids.append(workstation.analyze_image(files, patient_id=PATIENT_ID, acquired_at=date)["id"])
    return ids


def format_comparison_address(baseline_id, follow_up_id):
    return f"#/comparison?baseline={baseline_id}&follow_up={follow_up_id}"


def test_patient_screen_shows_both_eyes_trends_and_asymmetry(workstation, open_page, visit_ids):
    timeline = workstation.client.get("/v1/timeline", params={"patient_id": PATIENT_ID}).json()
    trend = timeline["series"][1]["biomarkers"]["vessels.whole.density"]

    page = open_page(PATIENT_ADDRESS)

    expect(page.get_by_role("heading", level=1)).to_have_text(f"ID {PATIENT_ID}")
    right, left = (page.get_by_role("region", name=eye) for eye in (RIGHT_EYE, LEFT_EYE))
    assert right.bounding_box()["x"] < left.bounding_box()["x"]
    figure = page.get_by_role("article", name=trend["label"], exact=True).get_by_role(
        "figure", name=LEFT_EYE
    )
    expect(figure.locator("canvas")).to_be_visible()
    change, limit = re.search(r"\+?([\d.]+), \w+ ±([\d.]+)", figure.inner_text()).groups()
    expected = [trend["change"], trend["smallest_detectable_change"]]
    assert [float(change), float(limit)] == pytest.approx(expected, abs=0.001)
    expect(page.get_by_role("table", name="Asymmetry")).to_contain_text(trend["label"])
    assert not re.search(r"[a-z]_[a-z]|\.whole\.", page.locator("main").inner_text())

    left.get_by_role("button", name="15 Jan 2024").press("Enter")
    page.reload()

    expect(left.get_by_role("link", name="open in the viewer")).to_have_attribute(
        "href", f"#/analyses/{visit_ids[0]}"
    )
    with page.expect_download() as download:
        page.get_by_role("button", name="Timeline PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")


def test_comparison_shows_changes_and_flickers(open_page, visit_ids):
    page = open_page(PATIENT_ADDRESS)

    page.get_by_role("link", name="Compare").click()

    expect(page.get_by_role("table", name="Changes")).to_contain_text("Vessels: density")
    assert page.url.endswith(format_comparison_address(*visit_ids[:2]))
    expect(page.locator(".patient-banner")).to_contain_text(LEFT_EYE)
    page.get_by_role("button", name=re.compile("wider")).first.click()
    expect(page.locator(".finding-outline")).to_be_visible()
    page.keyboard.press("2")
    for caption in ("Follow-up: 20 Feb 2026", "Baseline: 15 Jan 2024"):
        page.wait_for_function(
            "text => document.querySelector('.stage-caption')?.textContent === text", arg=caption
        )


def test_flicker_waits_for_user_with_reduced_motion(open_page, visit_ids):
    address = f"{format_comparison_address(*visit_ids[:2])}&view=flicker"
    page = open_page(address, reduced_motion="reduce", viewport=PHONE_VIEWPORT)

    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.locator(".stage-caption")).to_contain_text("Baseline")
    page.get_by_role("button", name="Swap").click()

    expect(page.locator(".stage-caption")).to_contain_text("Follow-up")
    assert not has_horizontal_overflow(page)


def test_comparison_of_two_eyes_shows_reason(workstation, open_page, visit_ids):
    page = open_page(format_comparison_address(visit_ids[0], visit_ids[2]))

    expect(page.get_by_role("heading", name="could not be aligned")).to_be_visible()
    response = workstation.client.get("/v1/comparisons", params={"analysis": visit_ids[2]})
    (comparison,) = response.json()["items"]
    expect(page.get_by_text(comparison["registration"]["reason"])).to_be_visible()


def test_patient_screen_with_read_key_recovers_from_network_error(open_page, make_key, visit_ids):
    page = open_page("#/models", make_key("read").secret, viewport=PHONE_VIEWPORT)
    page.route("**/v1/timeline?*", lambda route: route.abort(), times=1)

    page.evaluate("address => location.hash = address", PATIENT_ADDRESS)

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("table", name="Asymmetry")).to_be_visible()
    expect(page.get_by_role("button", name="Delete patient")).to_have_count(0)
    assert not has_horizontal_overflow(page)

    address = format_comparison_address(visit_ids[1], visit_ids[0])
    page.route("**/v1/comparisons?*", lambda route: route.abort(), times=1)
    page.evaluate("address => location.hash = address", address)

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_text("A read-only key can open a comparison")).to_be_visible()


def test_patient_deletion_requires_typed_id(workstation, open_page, fundus_jpeg):
    analysis = workstation.analyze_image({"image": ("a.jpg", fundus_jpeg)}, patient_id="T-8")
    page = open_page("#/patient?patient_id=T-8")
    page.get_by_role("button", name="Delete patient").click()
    field = page.get_by_label("Type the patient ID")

    field.fill("T-9")
    expect(page.get_by_role("button", name="Delete permanently")).to_be_disabled()
    field.fill("T-8")
    field.press("Enter")

    expect(page.get_by_text("Deleted: 1 analysis")).to_be_visible()
    assert workstation.client.get(analysis["links"]["self"]).status_code == 404
    page.reload()
    expect(page.get_by_role("heading", name="This patient has no images")).to_be_visible()
