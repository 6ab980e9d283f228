"""Time the opening of a stored result in the web UI, and panning, in headless Chromium.

Usage: python -m benchmarks.web_ui

CPU time is the sum over the API process and all browser processes, which render without a GPU.
"""

import statistics
import tempfile
import time
from pathlib import Path

import psutil

from retinome.exports.jpeg import encode_jpeg
from testkit.browser import open_browser_page, sign_in
from testkit.deployment import Deployment
from testkit.sample_images import make_fundus_image
from testkit.viewer import wait_for_layers

IMAGE_SIZES_PX = (1024, 3464)
REPETITION_COUNT = 5
PAN_FRAME_COUNT = 40
# Each stage has ended when the page has all of its selectors.
SELECTORS_BY_STAGE = {
    "findings and preview": [".biomarkers", "img.leaflet-image-layer"],
    "image and masks": ["img[style*='z-index: 2']", ".mask-layer"],
    "outlines": [".outline-disc"],
}
_WAIT_SCRIPT = """selectors => new Promise((resolve) => {
    const check = () => {
        if (!selectors.every((selector) => document.querySelector(selector))) return;
        observer.disconnect();
        resolve();
    };
    const observer = new MutationObserver(check);
    observer.observe(document.body, {childList: true, subtree: true});
    check();
})"""


def read_clocks(api_pid):
    """Return the wall time, and the CPU time of the API process and the browser, in seconds."""
    children = psutil.Process().children(recursive=True)
    processes = [psutil.Process(api_pid), *(c for c in children if "chrom" in c.name())]
    return time.perf_counter(), sum(sum(process.cpu_times()[:2]) for process in processes)


def measure_opening(page, analysis_id, api_pid):
    """Return (wall, CPU) seconds from a click in the worklist to the end of each stage."""
    page.evaluate("location.hash = '#/worklist'")
    link = page.locator(f"a[href$='{analysis_id}']")
    page.locator(".thumbnail img").first.wait_for()
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.wait_for_timeout(1000)
    element = link.element_handle()
    start_times = read_clocks(api_pid)
    element.evaluate("link => link.click()")
    durations = {}
    for stage, selectors in SELECTORS_BY_STAGE.items():
        page.evaluate(_WAIT_SCRIPT, selectors)
        durations[stage] = subtract_clocks(read_clocks(api_pid), start_times)
    return durations


def measure_panning(page, api_pid):
    """Return (wall, CPU) seconds for each frame of a drag at four times the fitted zoom."""
    wait_for_layers(page)
    for _ in range(4):
        page.keyboard.press("+")
    page.mouse.move(300, 300)
    page.mouse.down()
    page.wait_for_timeout(2000)
    start_times = read_clocks(api_pid)
    page.mouse.move(600, 600, steps=PAN_FRAME_COUNT)  # Each step waits for a frame.
    durations = subtract_clocks(read_clocks(api_pid), start_times)
    page.mouse.up()
    return [duration / PAN_FRAME_COUNT for duration in durations]


def subtract_clocks(end_times, start_times):
    return [end - start for end, start in zip(end_times, start_times, strict=True)]


def print_timings(page, analysis_id, api_pid):
    """Print the median time of each stage of opening `analysis_id`, and the time of a frame."""
    measure_opening(page, analysis_id, api_pid)  # The first call loads modules in both processes.
    runs = [measure_opening(page, analysis_id, api_pid) for _ in range(REPETITION_COUNT)]
    timings = {
        stage: map(statistics.median, zip(*(run[stage] for run in runs), strict=True))
        for stage in SELECTORS_BY_STAGE
    }
    timings["frame of a pan"] = measure_panning(page, api_pid)
    for stage, (wall_s, cpu_s) in timings.items():
        print(f"  {stage:22} {1000 * wall_s:6.0f} ms wall {1000 * cpu_s:6.0f} ms CPU", flush=True)


def main():
    with tempfile.TemporaryDirectory() as directory, Deployment(Path(directory)) as deployment:
        deployment.start_server()
        for size_px in IMAGE_SIZES_PX:
            analysis_id = deployment.analyze_image(encode_jpeg(make_fundus_image(size_px)))["id"]
            with open_browser_page() as page:
                sign_in(page, deployment.url)
                print(f"{size_px} x {size_px} pixels")
                print_timings(page, analysis_id, deployment.api.popen.pid)


if __name__ == "__main__":
    main()
