"""The worklist and its uploads, in Chromium."""

import re

from playwright.sync_api import expect

from retinome.exports.png import encode_png
from testkit.browser import PHONE_VIEWPORT, choose_files, has_horizontal_overflow
from testkit.sample_images import make_octa_image, save_image
from testkit.viewer import wait_for_layers

HTML_FILE_NAME = "<img src=x onerror=alert(1)>.png"
OCTA_PNG = encode_png(make_octa_image())
# Playwright cannot drag from the file manager, so this imitates the entries of a directory.
DROP_DIRECTORY_SCRIPT = """() => {
    const makeFile = (name) => ({
        isFile: true,
        fullPath: `/clinic/${name}`,
        file: (resolve) => resolve(new File(["x"], name)),
    });
    const batches = [[makeFile("10.png"), makeFile("Thumbs.db")], [makeFile("9.png")], []];
    const directory = {createReader: () => ({readEntries: (resolve) => resolve(batches.shift())})};
    const dataTransfer = {types: ["Files"], items: [{webkitGetAsEntry: () => directory}]};
    dispatchEvent(Object.assign(new Event("drop"), {dataTransfer}));
}"""


def list_analyses(workstation, **query):
    return workstation.client.get("/v1/analyses", params=query).json()["items"]


def test_worklist_address_restores_search_and_filters(open_page, photograph):
    page = open_page(api_key="wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page = open_page()
    rows = page.locator(".worklist tbody tr")
    page.get_by_label("Search").fill("p-0001")
    expect(page).to_have_url(re.compile(r"/#/worklist\?q=p-0001$"))
    expect(rows).to_have_text(re.compile("P-0001.*visit 1.jpg.*Left eye.*31 Mar 2026.*Gradable"))
    expect(rows.locator("img")).to_have_js_property("naturalWidth", 256)

    page.get_by_label("Examined to").fill("2026-03-31")
    page.get_by_label("Eye", exact=True).select_option("R")
    page.get_by_text("No images match").wait_for()
    page.reload()
    expect(page.get_by_label("Eye", exact=True)).to_have_value("R")
    page.go_back()
    rows.get_by_role("link").press("Enter")
    expect(page).to_have_url(re.compile(f"/#/analyses/{photograph['id']}$"))
    page.get_by_role("link", name="List", exact=True).click()
    expect(page.get_by_label("Search")).to_have_value("p-0001")

    page.evaluate("location.hash = '#/worklist?patient_id=P-0001'")
    page.get_by_role("button", name="List all patients").click()
    expect(page).to_have_url(re.compile("#/worklist$"))


def test_worklist_shows_older_rows_once_and_returns_to_opened_row(open_page, photograph):
    page = open_page("#/nowhere")
    items = [
        {**photograph, "id": f"{index:032x}", "status": "canceled", "result": None}
        for index in range(120)
    ]

    def respond_with_page(route):
        limit = int(re.search(r"limit=(\d+)", route.request.url)[1])
        route.fulfill(json={"items": items[:limit], "next_cursor": "more"})

    page.route(re.compile(r"/v1/analyses\?"), respond_with_page)
    page.get_by_role("link", name="Open the worklist").click()
    page.get_by_role("button", name="Show older").evaluate("e => { e.click(); e.click(); }")
    expect(page.locator(".worklist tbody tr")).to_have_count(100)

    page.route(f"**/{items[70]['id']}", lambda route: route.fulfill(json=items[70]))
    link = page.locator(".worklist a").nth(70)
    link.click()
    page.get_by_role("link", name="List", exact=True).click()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_upload_accepts_decimal_comma_and_keeps_form_after_error(open_page, workstation):
    page = open_page()
    choose_files(page, "Add images", {HTML_FILE_NAME: OCTA_PNG})
    page.get_by_label("Patient ID", exact=True).fill("P-comma")
    page.get_by_label("Field width").fill("three")
    expect(page.get_by_text("Enter a number")).to_be_visible()
    expect(page.get_by_role("button", name="Analyse 1 image")).to_be_disabled()
    page.get_by_label("Field width").fill("3000 mm")
    page.keyboard.press("Enter")
    uploads = page.get_by_role("region", name="Uploads")
    expect(uploads).to_contain_text("Refused")
    expect(uploads).not_to_contain_text("fov_mm")

    page.get_by_role("button", name="Edit details").click()
    expect(page.get_by_label("Patient ID", exact=True)).to_have_value("P-comma")
    page.get_by_label("Field width").fill("3,04 mm")
    page.keyboard.press("Enter")
    wait_for_layers(page)
    expect(page.locator(".patient-banner")).to_contain_text(HTML_FILE_NAME)
    (item,) = list_analyses(workstation, patient_id="P-comma")
    assert round(workstation.get_analysis(item["id"])["result"]["image"]["um_per_px"], 3) == 10


def test_upload_groups_projections_of_directory_and_keeps_refusals(
    open_page, workstation, tmp_path
):
    directory = tmp_path / "deep grouping"
    for name in ("a_deep.png", "a_superficial.png", "b1.png", "b2.png", ".hidden.png"):
        save_image(directory / name, make_octa_image())
    (directory / "notes.txt").write_text("no image")
    page = open_page(viewport=PHONE_VIEWPORT)
    page.get_by_label("Add directory").set_input_files(directory)
    for name, projection in (("a_deep", "octa_deep"), ("a_superficial", "octa_ilm_opl")):
        expect(page.get_by_label(f"Projection of deep grouping/{name}")).to_have_value(projection)
    for name in ("b1.png", "b2.png"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_role("button", name="Group as one OCTA scan").click()
    page.get_by_label("Projection of deep grouping/b2.png").select_option("Flow, full retina")
    page.get_by_label("Projection of deep grouping/b1.png").select_option("Flow, full retina")
    expect(page.get_by_role("alert")).to_contain_text("different projection")
    page.get_by_label("Projection of deep grouping/b2.png").select_option("Flow, inner retina")
    page.get_by_role("button", name="Analyse 3 images").click()
    uploads = page.get_by_role("region", name="Uploads")
    expect(uploads).to_contain_text(re.compile("2 of 3 images sent.*Refused.*notes.txt"))
    assert not has_horizontal_overflow(page)

    page.reload()
    expect(uploads).to_contain_text(re.compile("Refused.*notes.txt.*PNG"))
    # Each scan is named after the file that is measured.
    names = {item["file_name"] for item in list_analyses(workstation, q="grouping/")}
    assert names == {"deep grouping/a_superficial.png", "deep grouping/b2.png"}
    page.evaluate(DROP_DIRECTORY_SCRIPT)
    expect(page.locator(".file-groups bdi")).to_have_text(["clinic/9.png", "clinic/10.png"])


def test_upload_on_failing_network_warns_and_retries_without_duplicate(open_page, workstation):
    page = open_page()
    page.clock.install()
    attempt_keys = []

    def fail_request(route):
        attempt_keys.append(route.request.headers["idempotency-key"])
        if len(attempt_keys) == 1:
            route.abort()
        else:
            route.fulfill(status=502, body="Bad Gateway")

    page.route("**/v1/analyses", fail_request)
    choose_files(page, "Add images", {"retried.png": OCTA_PNG})
    page.get_by_role("button", name="Analyse 1 image").click()
    retry_button = page.get_by_role("button", name="Retry", exact=True)
    while not retry_button.is_visible():
        page.clock.fast_forward(2000)
        page.wait_for_timeout(50)
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()

    page.unroute("**/v1/analyses")
    with page.expect_request("**/v1/analyses") as request:
        retry_button.click()
    expect(page.locator(".patient-banner")).to_contain_text("retried.png")
    assert {*attempt_keys} == {request.value.headers["idempotency-key"]}
    assert len(list_analyses(workstation, q="retried.png")) == 1


def test_worklist_reports_lost_connection_and_resumes(open_page, photograph):
    page = open_page("#/worklist?q=no+such+patient")
    page.get_by_text("No images match").wait_for()
    page.context.set_offline(True)
    page.get_by_label("Search").fill("P-0001")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.locator(".worklist tbody tr")).to_have_count(1)
    expect(page.get_by_text("No connection")).to_be_hidden()


def test_read_only_key_is_offered_no_change(open_page, make_key, photograph):
    page = open_page("#/worklist?q=P-0001", api_key=make_key("read").secret)
    expect(page.get_by_text("Read-only")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2
    expect(page.get_by_label("Add images")).to_have_count(0)

    page.get_by_role("link", name="P-0001").click()
    page.get_by_role("button", name="Details").click()
    page.get_by_role("link", name="Original of").wait_for()
    expect(page.get_by_role("link", name="Correct")).to_have_count(0)
    expect(page.get_by_role("button", name=re.compile("Delete|Analyse again"))).to_have_count(0)
    page.evaluate(f"location.hash = '#/corrections/{photograph['id']}'")
    page.get_by_text("Your key is read-only").wait_for()

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url(re.compile(r"\d/$"))
    page.get_by_label("API key").wait_for()
    assert "P-0001" not in page.evaluate("JSON.stringify(sessionStorage)")
