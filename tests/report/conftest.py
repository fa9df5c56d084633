import shutil

import pytest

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
    """Opens a report in a fresh profile. An error or an outside request fails the test."""
    contexts, problems = [], []

    def open_page(path, view="review", *, first_run="", **options):
        contexts.append(context := browser.new_context(offline=True, **options))
        context.add_init_script(first_run)
        context.on("console", lambda message: problems.append(message.text))
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith("file:") or problems.append(r.url))
        page = context.new_page()
        page.goto(f"{path.as_uri()}#{view}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="session")
def tickets_report(tickets_audit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    tickets_audit.to_html(path)
    return path


@pytest.fixture
def download(tmp_path):
    def download(page):
        with page.expect_download() as started:
            page.get_by_role("button", name="Download decisions").press("Enter")
        path = tmp_path / started.value.suggested_filename
        started.value.save_as(path)
        return path

    return download
