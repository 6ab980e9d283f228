"""The viewer, in Chromium."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from retinome.exports.overlay import get_hex_color
from retinome.exports.png import encode_png
from testkit import dicom
from testkit.browser import PHONE_VIEWPORT, has_horizontal_overflow
from testkit.processes import wait_until
from testkit.sample_images import make_octa_image, make_slo_image
from testkit.viewer import (
    count_mask_colors,
    find_longest_segment,
    get_image_box,
    to_screen_point,
    wait_for_layers,
)

ARTERY, VEIN = map(get_hex_color, ("artery", "vein"))


def open_viewer(open_page, analysis, query="", **options):
    page = open_page(f"#/analyses/{analysis['id']}{query}", **options)
    wait_for_layers(page)
    return page


def test_viewer_zooms_toggles_layers_and_shows_vessel_values(open_page, workstation, photograph):
    page = open_viewer(open_page, photograph)
    segment, point = find_longest_segment(workstation, photograph, "vein")
    page.mouse.move(*to_screen_point(page, photograph, *point))
    values = page.get_by_role("status", name="Vessel")
    expect(values).to_contain_text(re.compile(f"Vein.*Width {segment['width_px']:.3g} px"))
    expect(values).to_contain_text(f"{segment['tortuosity_distance']:.3f}")

    widths = [get_image_box(page)["width"]]
    for zoom_in in (
        lambda: page.mouse.wheel(0, -200),
        lambda: page.keyboard.press("+"),
        page.get_by_role("button", name="Zoom in").click,
    ):
        zoom_in()
        wait_until(lambda: get_image_box(page)["width"] > 1.1 * widths[-1])
        widths.append(get_image_box(page)["width"])
    page.keyboard.press("0")
    assert get_image_box(page)["width"] == pytest.approx(widths[0], abs=1)

    counts = count_mask_colors(page)
    assert counts[VEIN] > 1000
    page.get_by_label("Veins", exact=True).uncheck()
    assert count_mask_colors(page) == {color: counts[color] for color in counts.keys() - {VEIN}}


def test_viewer_highlights_what_biomarker_and_shap_bar_measure(open_page, photograph):
    page = open_viewer(open_page, photograph)
    page.get_by_role("button", name="Veins: calibre (CRVE), zone B").last.click()
    page.reload()
    page.locator(".highlighted-region").wait_for()
    wait_for_layers(page)
    assert count_mask_colors(page).keys() == {VEIN}
    region_width = page.locator(".highlighted-region").bounding_box()["width"]
    assert region_width < 0.5 * get_image_box(page)["width"]

    contribution = photograph["result"]["predictions"][0]["explanation"]["contributions"][0]
    page.locator("button.step").first.click()
    expect(page).to_have_url(re.compile(f"show={contribution['biomarker']}$"))
    assert count_mask_colors(page).keys() <= set(map(get_hex_color, contribution["masks"]))
    page.keyboard.press("Escape")
    expect(page.locator(".highlighted-region")).to_have_count(0)
    assert count_mask_colors(page).keys() >= {ARTERY, VEIN}

    page.get_by_label("Search biomarkers").fill("VEINS retinal equivalent")  # From the definition.
    expect(page.locator(".biomarkers li").first).to_contain_text("CRVE")


def test_viewer_highlights_lesions_that_biomarker_counts(open_page, workstation, fundus_jpeg):
    lesion_mask = np.zeros((700, 700), np.bool_)
    lesion_mask[300:308, 400:408] = lesion_mask[400:408, 330:338] = True
    files = {
        "image": ("eye.jpg", fundus_jpeg),
        "mask_red_lesions": ("mask.png", encode_png(lesion_mask)),
    }
    page = open_viewer(open_page, workstation.analyze_image(files))
    page.get_by_label("Search biomarkers").fill("red lesions count")
    page.locator(".biomarkers li button").first.click()
    expect(page.locator(".highlighted-lesion")).to_have_count(2)
    expect(page.locator(".highlight-ring")).to_have_count(2)
    assert count_mask_colors(page) == {}


def test_viewer_downloads_every_file_under_name_of_image(open_page, photograph):
    page = open_viewer(open_page, photograph, "?tab=downloads")
    names = []
    for button in page.locator(".downloads button", has_not_text="new tab").all():
        with page.expect_download() as download:
            button.click()
        names.append(download.value.suggested_filename)
        page.wait_for_timeout(110)  # Chromium drops the 11th download within a second.
    assert all(name.startswith("visit 1-") for name in names), names
    expected_names = {"report.pdf", "overlay.png", "mask-vein.png", "geometry.json", "result.json"}
    assert expected_names <= {name.removeprefix("visit 1-") for name in names}
    with page.context.expect_page() as report_page:
        page.get_by_role("button", name="Open in a new tab").click()
    expect(report_page.value.get_by_text("Not for diagnosis")).to_be_visible()


def test_viewer_on_phone_keeps_patient_in_view_and_zooms_by_pinch(open_page, workstation):
    dataset = dicom.make_infrared(make_slo_image(256))
    analysis = workstation.analyze_image({"image": ("scan.dcm", dicom.to_bytes(dataset))})
    options = {"viewport": PHONE_VIEWPORT, "has_touch": True, "timezone_id": "Asia/Tokyo"}
    page = open_viewer(open_page, analysis, **options)
    page.get_by_role("button", name="List all biomarkers").scroll_into_view_if_needed()
    expect(page.get_by_role("heading", name="Müller, Zoë")).to_be_in_viewport(ratio=1)
    expect(page.locator(".eye")).to_be_in_viewport(ratio=1)
    expect(page.locator(".stage")).to_be_in_viewport(ratio=1)
    assert not has_horizontal_overflow(page)

    box = get_image_box(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for event_type, offset in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60)):
        points = [{"x": x - offset, "y": y}, {"x": x + offset, "y": y}]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_until(lambda: get_image_box(page)["width"] > 1.8 * box["width"], timeout_s=30)

    page.get_by_role("button", name="Downloads").click()
    expect(page.get_by_role("button", name="Structured report")).to_be_attached()
    page.get_by_role("button", name="Details").click()
    local_time = datetime.fromisoformat(analysis["finished_at"]).astimezone(ZoneInfo("Asia/Tokyo"))
    expect(page.locator("dt:text-is('Analysed') + dd")).to_contain_text(f"{local_time:%H:%M}")


def test_viewer_shows_plexus_of_biomarker_and_steps_through_worklist(open_page, workstation):
    octa_png = encode_png(make_octa_image())
    dark_png = encode_png(np.zeros((300, 300, 3), np.uint8))
    workstation.analyze_image(dark_png, modality="fundus", patient_id="P-step")
    files = {name: (f"{name}.png", octa_png) for name in ("octa_ilm_opl", "octa_deep")}
    workstation.analyze_image(files, patient_id="P-step")
    page = open_page("#/worklist?q=P-step")
    page.get_by_role("link", name="octa_ilm_opl.png").click()
    expect(page.get_by_label("Large vessels")).to_be_visible()
    page.get_by_role("button", name="Deep plexus: density").click()
    expect(page.get_by_label("Projection")).to_have_value("octa_deep")
    expect(page.get_by_label("Large vessels")).to_have_count(0)
    page.set_viewport_size(PHONE_VIEWPORT)
    assert page.get_by_label("Projection").bounding_box()["width"] > 100
    wait_for_layers(page)
    assert count_mask_colors(page).keys() == {get_hex_color("deep_vessels")}

    page.get_by_label("Search biomarkers").fill("circularity")
    page.get_by_role("button", name="Next image").click()
    expect(page.locator(".notice.warning")).to_contain_text("Ungradable")
    expect(page.locator(".waterfall")).to_have_count(0)
    expect(page.get_by_label("Search biomarkers")).to_have_value("")


def test_viewer_reports_failed_masks_and_lost_connection(open_page, photograph):
    page = open_page("#/worklist?q=P-0001")
    link = page.get_by_role("link", name="P-0001")
    link.wait_for()
    page.route("**/masks/vein.png", lambda route: route.fulfill(status=500))
    page.context.set_offline(True)
    link.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_text("Loading")).to_have_count(0)

    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_contain_text("vessel markings could not be loaded")
    page.unroute("**/masks/vein.png")
    page.get_by_role("button", name="Try again").click()
    wait_for_layers(page)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_viewer_ignores_response_and_dialog_of_previous_image(open_page, workstation, photograph):
    analysis = workstation.analyze_image(encode_png(make_octa_image()), patient_id="P-race")
    page = open_page(f"#/analyses/{analysis['id']}?tab=details")
    held_routes = []
    page.route("**/revisions", lambda route: hold_post(route, held_routes))
    with page.expect_request(lambda request: request.method == "POST"):
        page.get_by_role("button", name="Analyse again").click()
    page.get_by_role("button", name="Delete image").click()
    page.get_by_role("dialog").wait_for()

    page.evaluate(f"location.hash = '#/analyses/{photograph['id']}'")
    expect(page.locator(".patient-banner")).to_contain_text("P-0001")
    expect(page.get_by_role("dialog")).to_have_count(0)
    with page.expect_event("requestfinished", lambda request: request.method == "POST"):
        held_routes[0].fulfill(json=analysis)
    page.wait_for_timeout(100)

    assert page.url.endswith(photograph["id"])


def hold_post(route, held_routes):
    if route.request.method == "POST":
        held_routes.append(route)
    else:
        route.fallback()


def test_viewer_delete_names_cohort_and_opens_no_other_patient(open_page, workstation):
    analysis = workstation.analyze_image(encode_png(make_octa_image()), patient_id="P-delete")
    cohort = workstation.client.post("/v1/cohorts", json={"name": "MS 2026"}).json()
    members = {"analysis_ids": [analysis["id"]]}
    workstation.client.post(f"/v1/cohorts/{cohort['id']}/members", json=members).raise_for_status()
    page = open_viewer(open_page, analysis, "?tab=details")
    page.get_by_role("button", name="Delete image").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("P-delete.*MS 2026"))
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("heading", name="Worklist").wait_for()
    page.goto(f"{workstation.url}/#/analyses/{analysis['id']}")
    page.get_by_text("It may have been deleted").wait_for()
