"""The corrections screen, in Chromium."""

import io
import re

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from retinome.backend.api_keys import revoke_key
from retinome.exports.png import encode_png
from testkit.browser import PHONE_VIEWPORT, has_horizontal_overflow
from testkit.processes import wait_until
from testkit.sample_images import make_octa_image
from testkit.viewer import (
    count_mask_colors,
    drag_mouse,
    fetch_mask,
    find_longest_segment,
    get_image_box,
    to_screen_point,
    wait_for_layers,
)


@pytest.fixture
def angiogram(workstation):
    return workstation.analyze_image(encode_png(make_octa_image()), modality="octa")


def open_corrections(open_page, analysis, **options):
    page = open_page(f"#/corrections/{analysis['id']}", **options)
    wait_for_layers(page)
    return page


def get_center(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def save_revision(page, workstation):
    page.get_by_role("button", name="Save revision").click()
    page.get_by_role("region", name="Changed values").wait_for()
    return workstation.get_analysis(page.url.rpartition("/")[2])


def test_corrections_save_relabeling_fovea_disc_and_strokes(open_page, workstation, fundus_jpeg):
    original = workstation.analyze_image(fundus_jpeg)
    page = open_corrections(open_page, original)

    def locate(x, y):
        return to_screen_point(page, original, x, y)

    _, (vein_x, vein_y) = find_longest_segment(workstation, original, "vein")
    original_colors = count_mask_colors(page)
    page.mouse.click(*locate(vein_x, vein_y))
    expect(page.get_by_role("status", name="Vessel")).to_contain_text("Artery")
    assert count_mask_colors(page) != original_colors
    page.keyboard.press("Control+z")
    assert count_mask_colors(page) == original_colors
    page.get_by_role("button", name="Redo").click()

    page.get_by_role("button", name="Fovea").click()
    drag_mouse(page, get_center(page.get_by_title("Position of the fovea")), locate(365, 360))
    page.get_by_role("button", name="Paint").click()
    page.get_by_label("Layer").select_option("Veins")
    drag_mouse(page, locate(330, 340), locate(380, 340))
    page.get_by_role("button", name="Erase").click()
    drag_mouse(page, locate(370, 330), locate(370, 350))
    page.get_by_role("button", name="Optic disc").click()
    handle = page.get_by_title("Optic disc, edge point 1")
    page.get_by_title("Optic disc, centre").wait_for()
    assert count_mask_colors(page) == {}
    outward = get_center(handle) - get_center(page.get_by_title("Optic disc, centre"))
    drag_mouse(page, get_center(handle), get_center(handle) + 0.4 * outward)

    revision = save_revision(page, workstation)
    assert revision["supersedes"] == original["id"]
    fovea = revision["result"]["landmarks"]["fovea"]
    assert (fovea["x"], fovea["y"]) == pytest.approx((365, 360), abs=2)
    assert fetch_mask(workstation, revision, "artery")[round(vein_y), round(vein_x)]
    assert fetch_mask(workstation, revision, "vein")[340, [335, 360, 370, 378]].tolist() == [
        *(True, True, False, True)
    ]
    old_disc, new_disc = (fetch_mask(workstation, item, "disc") for item in (original, revision))
    assert 0.05 < (new_disc & ~old_disc).sum() / old_disc.sum() < 0.25
    assert (old_disc & ~new_disc).sum() / old_disc.sum() < 0.01
    expect(page.get_by_role("region", name="Changed values")).to_contain_text("Optic disc")


def test_corrections_keep_strokes_over_relabeled_vessel_with_non_square_pixels(
    open_page, workstation, fundus_jpeg
):
    stretched = PIL.Image.open(io.BytesIO(fundus_jpeg)).resize((700, 840))
    original = workstation.analyze_image(encode_png(np.asarray(stretched)))
    page = open_corrections(open_page, original)
    box = get_image_box(page)
    assert box["width"] == pytest.approx(box["height"], rel=0.02)
    _, (x, y) = find_longest_segment(workstation, original, "vein")

    page.mouse.click(*to_screen_point(page, original, x, y))
    page.keyboard.press("6")  # The focus is on the image, where Leaflet zooms out on this key.
    page.get_by_label("Layer").select_option("Arteries")
    page.mouse.click(*to_screen_point(page, original, x, y))
    page.get_by_label("Layer").press("Control+s")

    page.get_by_role("region", name="Changed values").wait_for()
    revision = workstation.get_analysis(page.url.rpartition("/")[2])
    old_mask, new_mask = (fetch_mask(workstation, item, "vessels") for item in (original, revision))
    assert np.argwhere(old_mask & ~new_mask).mean(axis=0) == pytest.approx((y, x), abs=1.5)
    old_vein = fetch_mask(workstation, original, "vein")
    assert (old_vein & fetch_mask(workstation, revision, "artery")).sum() > 100


def test_corrections_work_by_keyboard_and_can_be_withdrawn(open_page, workstation, angiogram):
    page = open_corrections(open_page, angiogram, viewport=PHONE_VIEWPORT)
    page.get_by_title("FAZ, centre").focus()
    for _ in range(2):
        page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("3")
    page.get_by_label("Layer").select_option("Large vessels")
    page.get_by_role("application").press("Enter")
    expect(page.get_by_role("status", name="Unsaved")).to_contain_text("1 outline, 1 brush stroke")
    assert not has_horizontal_overflow(page)

    result = save_revision(page, workstation)["result"]
    assert sorted(result["corrections"]) == ["mask_faz", "mask_large_vessels"]
    shift_px = result["landmarks"]["fovea"]["x"] - angiogram["result"]["landmarks"]["fovea"]["x"]
    assert 5 < shift_px < 20
    page.get_by_role("button", name="Details").click()
    page.get_by_role("button", name="Withdraw this revision").click()
    page.get_by_role("button", name="Withdraw", exact=True).click()
    expect(page).to_have_url(re.compile(f"{angiogram['id']}$"))
    assert workstation.get_analysis(angiogram["id"])["superseded_by"] is None


def test_corrections_survive_back_lost_connection_and_revoked_key(
    open_page, workstation, angiogram, make_key
):
    key = make_key("write")
    page = open_page(f"#/analyses/{angiogram['id']}", api_key=key.secret)
    page.get_by_role("link", name="Correct").click()
    page.get_by_role("button", name="Remove this outline").click()
    page.get_by_role("button", name="Add this outline").click()
    page.get_by_text("Patient, eye and scale").click()
    page.get_by_label("Eye", exact=True).select_option("R")
    for leave in (page.go_back, page.get_by_role("link", name="Worklist").click):
        leave()
        page.get_by_role("button", name="Stay").click()
        expect(page).to_have_url(re.compile("#/corrections/"))
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    warning.value.dismiss()

    page.context.set_offline(True)
    page.get_by_role("button", name="Save revision").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    with workstation.store.transaction() as session:
        revoke_key(session, key.name)
    page.get_by_role("button", name="Save revision").click()
    expect(page.get_by_role("alert")).to_have_text("This key is not valid, or has been revoked.")
    expect(page.locator(".patient-banner")).to_be_hidden()
    held_routes = []
    page.route("**/v1/key", lambda route: held_routes.append(route), times=1)
    page.get_by_label("API key").fill("unchecked")
    page.keyboard.press("Enter")
    wait_until(lambda: page.locator("body > .loading").count() and held_routes)
    expect(page.locator(".patient-banner")).to_be_hidden()
    held_routes[0].fulfill(status=401)
    page.get_by_label("API key").fill(make_key("write").secret)
    page.keyboard.press("Enter")
    assert sorted(save_revision(page, workstation)["result"]["corrections"]) == ["eye", "mask_faz"]


def test_corrections_report_concurrent_revision_and_discard(open_page, workstation, angiogram):
    page = open_corrections(open_page, angiogram)
    page.get_by_title("FAZ, edge point 1").press("ArrowUp")
    workstation.revise_analysis(angiogram["id"], eye="L")
    page.get_by_role("button", name="Save revision").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone else has revised")
    page.get_by_role("link", name="Close").click()
    page.get_by_role("button", name="Discard and leave").click()
    page.get_by_text("A later revision replaces this result").wait_for()
