"""Whatever hands and networks do, the journal holds what was on the screen, once."""

import random

import pytest

from tests.browsing import click, press, question, settled

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")]

# The second click comes just after the next question is drawn, on the page's own clock.
DOUBLE_CLICK = """(button) => new Promise((done) => {
  const observer = new MutationObserver(() => {
    observer.disconnect();
    setTimeout(() => done(button.click()), 150);
  });
  observer.observe(document.getElementById("question"), { childList: true });
  button.click();
})"""


class Reviewer:
    """Acts on a page, and notes each step as the page showed it."""

    def __init__(self, page):
        self.page = page
        self.steps = []
        self.replies_to_lose = 0
        self.held = None
        page.route("**/api/{decide,undo}", self._pass_on)

    def _pass_on(self, route):
        if self.held == []:
            self.held.append(route)
        elif self.replies_to_lose:
            self.replies_to_lose -= 1
            route.fetch()
            route.abort()
        else:
            route.continue_()

    def _note(self, key):
        if not question(settled(self.page))[1]:  # Undoing an edit shows its row, with no question.
            press(self.page, "s")
        row, changes = question(self.page)
        self.steps.append({(row, label, has == (key == "a")) for label, has in changes.items()})
        return row

    def _press_and_delay(self, key):
        self.held = []
        with self.page.expect_request("**/api/decide"):  # Fails if the key was dropped.
            self.page.keyboard.press(key)
        while not self.held:
            self.page.wait_for_timeout(5)

    def _deliver(self):
        (route,) = self.held
        self.held = None
        route.continue_()

    def _lose(self, replies):
        settled(self.page)  # Or the last move's request, if it is still under way, would lose them.
        self.replies_to_lose = replies

    def answer(self, key):
        self._note(key)
        press(self.page, key)

    def double_click(self, key):
        self._note(key)
        self.page.locator({"a": "#accept", "r": "#reject"}[key]).evaluate(DOUBLE_CLICK)

    def press_early(self, key):
        self._note(key)
        self._press_and_delay(key)
        for early in "arsu":
            self.page.keyboard.press(early)
        self._deliver()

    def open_the_picker_early(self, key):
        row = self._note(key)
        self._press_and_delay(key)
        self.page.keyboard.press("t")
        self._deliver()
        tag = f"rare {len(self.steps)} {row}"  # Its letters are also keys.
        settled(self.page).keyboard.type(tag)
        assert self.page.inner_text("#picker-title") == f"Change the tags of {row}"
        self.page.keyboard.press("Enter")
        self.steps.append({(row, tag, True)})

    def lose_a_reply(self, key):
        self._lose(1)
        self.answer(key)
        assert self.page.is_hidden("#problem")

    def lose_every_reply(self, key):
        self._lose(3)
        self.answer(key)
        assert "may not have been saved" in self.page.inner_text("#problem")
        press(self.page, key)

    def undo(self, key):
        if self.steps:
            self.steps.pop()
            self._lose(3 if key == "a" else 0)
            press(self.page, *["u"] * (2 if key == "a" else 1))

    def skip(self, _):
        press(self.page, "s")

    def reload(self, _):
        settled(self.page).reload()


@pytest.mark.parametrize("seed", [0, 1])
def test_the_journal_holds_what_was_on_the_screen(seed, tickets, tickets_audit, host, join):
    server = host(tickets_audit, tickets)
    reviewers = {name: Reviewer(join(server, name)) for name in ("first", "second")}
    chance = random.Random(seed)
    moves = [name for name in vars(Reviewer) if not name.startswith("_")] * 2
    chance.shuffle(moves)
    for move in moves:
        getattr(chance.choice([*reviewers.values()]), move)(chance.choice("ar"))

    for reviewer in reviewers.values():
        settled(reviewer.page)
    for name, reviewer in reviewers.items():
        steps = [one.step for one in server.session.steps_after(0).values()]
        facts = [[entry.fact for entry in step.entries] for step in steps if step.reviewer == name]
        assert [{(f.id, f.label, f.has_tag) for f in some} for some in facts] == reviewer.steps


def test_a_settlement_from_a_stale_page_is_refused(tickets, tickets_audit, host, join):
    server = host(tickets_audit, tickets)
    for name, has_tag in (("first", True), ("second", False)):
        answers = [{"row": 0, "label": "bug", "has_tag": has_tag}]
        server.ask(
            "decide", reviewer=name, step={"kind": "edit", "summary": "", "answers": answers}
        )
    pages = [join(server, name) for name in ("first", "second")]
    for page in pages:
        click(page, "Tidy up", "link")
    click(pages[0], "It has “bug”")
    click(pages[1], "It doesn't have “bug”")
    assert "first settled this in the meantime: It has “bug”" in pages[1].inner_text("#problem")
    assert "Does this row have" not in pages[1].inner_text("#proposals")
    assert server.session.standing().answers.agreed[0, "bug"].has_tag
