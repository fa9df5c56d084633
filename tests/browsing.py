"""A browser for the tests of the offline report and of the live review, and what a reader does."""

import shutil
from urllib.parse import urlsplit

import pytest

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
# The page waits for a glance after each answer, and before it repeats a request.
_HASTE = "{ const later = setTimeout; setTimeout = (work, ms = 0) => later(work, ms / 50); }"
_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


# Playwright keeps an event loop running, which must not outlive these tests.
@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright isn't installed")
    program = next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), None)
    if program is None:
        pytest.skip("there is no Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens an address in a fresh profile. An error or an outside request fails the test."""
    contexts, problems = [], []

    def note(message):
        if "Failed to load resource" not in message.text:  # The page says so itself.
            problems.append(message.text)

    def open_page(address, *, first_run="", **options):
        contexts.append(context := browser.new_context(**options))
        own = "file:" if address.startswith("file:") else f"http://{urlsplit(address).netloc}/"
        context.add_init_script(first_run)
        context.add_init_script(_HASTE)
        context.on("console", note)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def press(page, *keys):
    for key in keys:
        settled(page).keyboard.press(key)
    settled(page)


def click(page, name, role="button"):
    settled(page).get_by_role(role, name=name).first.click()
    if role == "link":  # The view changes only after the click has returned.
        page.evaluate("new Promise((done) => setTimeout(done))")
    settled(page)


def question(page):
    """The row's id, and whether accepting gives it each label that is asked about."""
    chips = "all => all.map((chip) => [chip.textContent, chip.matches('.add')])"
    return page.inner_text("#row-name"), dict(page.locator("#question .tag").evaluate_all(chips))


def accept(page, tags):
    """Accepts the question, and makes the same change in `tags`, a set for each id."""
    row, changes = question(page)
    for label, has_tag in changes.items():
        assert (label in tags[row]) != has_tag
        tags[row] ^= {label}
    press(page, "a")
    return row, changes


def open_row(page, row_id):
    press(page, "/")
    page.keyboard.insert_text(row_id)
    press(page, "Enter", "Tab")
    click(page, row_id, "link")


def toggle_tag(page, typed):
    press(page, "t")
    page.keyboard.insert_text(typed)
    press(page, "Enter")


def wait_for_tally(page, found, answers):
    page.locator("#tally", has_text=f"{found} error").filter(
        has_text=f"in {answers} answer"
    ).wait_for()


def tags_by_id(data):
    rows = zip(data.ids, data.Y.tolil().rows, strict=True)
    return {row: {data.label_names[label] for label in labels} for row, labels in rows}


def check_fits_a_phone(page):
    """Nothing sticks out, every control is large enough for a finger, and has a name."""
    assert settled(page).evaluate("document.documentElement.scrollWidth") == 360
    controls = page.locator(":is(button, select, input, summary, nav a, a.button):visible")
    small = "all => all.filter((one) => one.offsetHeight < 44).map((one) => one.outerHTML)"
    assert controls.evaluate_all(small) == []
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = ("button", "link", "combobox", "searchbox", "checkbox")
    assert all(
        n["name"]["value"] for n in nodes if not n["ignored"] and n["role"]["value"] in roles
    )
