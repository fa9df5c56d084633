"""Takes report.png again: python docs/images/report.py"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import tagmend

HERE = Path(__file__).resolve().parent

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder) / "report.html"
    tagmend.audit(HERE.parents[1] / "examples" / "tickets.csv").to_html(report)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 800}, device_scale_factor=1.5)
    page.goto(f"{report.as_uri()}#review")
    for _ in range(50):  # Up to the first swap of two tags.
        if page.locator(".current .together", has_text="Replace").count():
            break
        page.keyboard.press("a")
    page.select_option("[name=decision]", label="Open")
    page.keyboard.press("j")
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=HERE / "report.png")
