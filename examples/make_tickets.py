"""Writes the synthetic support tickets in this folder, with planted tag errors.

    python examples/make_tickets.py [FOLDER]

The tickets are put together from the phrases below; no customer wrote them.
"""

import csv
import random
import re
import sys
from datetime import date, timedelta
from pathlib import Path

SEED = 7
TRAINING_TICKETS, TEST_TICKETS = 500, 200
DROP_RATE, SWAP_RATE, EXTRA_RATE = 0.08, 0.05, 0.03

# In a phrase, [a|b] is a choice and {name} is a choice from FILLERS.
PHRASES = {
    "billing": [
        "[I was|We were|My card was] charged [twice|the wrong amount|{money} too much] {when}.",
        "The [invoice|bill] for {month} shows a [fee|charge] of {money} that I don't recognise.",
        "[Can you|Could someone] [resend|correct] our invoice with the VAT number on it?",
        "My payment [was declined|keeps bouncing], although the card is valid.",
        "Why did the price on my [bill|invoice] go up to {money}?",
        "I need to change the [credit card|bank details] that you charge each month.",
        "There is a payment of {money} on my statement and no receipt for it.",
    ],
    "refund": [
        "[I want|I'd like|Please give me] my money back for the {product}.",
        "[Please|Could you] refund the {money} [today|as soon as you can|to my card].",
        "I returned the {product} {when} and still haven't been [refunded|reimbursed].",
        "How long does a refund [take|need to reach my bank]?",
        "You offered a voucher, but I would rather be [reimbursed|refunded] in full.",
        "How do I return the {product} and get the money back?",
    ],
    "shipping": [
        "[My|Our] [parcel|package] was due {when} and hasn't [arrived|turned up].",
        "The tracking [page|number] for order {order} hasn't [moved|updated] in {days} days.",
        "The courier [left the parcel in the rain|delivered to the wrong address].",
        "Can I [change|correct] the delivery address of order {order}?",
        "Do you [ship|deliver] to {country}, and how long does delivery take?",
        "It says delivered, but there is no [package|parcel] at my door.",
    ],
    "damaged-item": [
        "The {product} came with a [cracked|scratched|dented] [case|screen|base].",
        "[When I opened the box|On unpacking it], the {product} was [broken|in pieces].",
        "A [hinge|button|cable] on the new {product} has [snapped|broken off].",
        "The box was crushed and the {product} is [damaged|cracked].",
        "My {product} is faulty: it [rattles|smells burnt|won't hold together]. Photos attached.",
    ],
    "login": [
        "I can't [log in|sign in] [on my {device}|since {when}|any more].",
        "The password reset [link has expired|email never comes].",
        "My two-factor code is [always rejected|sent to an old phone number].",
        "[I'm|My colleague is] locked out after too many [attempts|wrong passwords].",
        "Single sign-on sends me back to the login page [every time|in a loop].",
        "I forgot my [password|username] and can't get in.",
    ],
    "account": [
        "[Please|How do I] change the [email address|name] on my [account|profile].",
        "We'd like to [add|remove] [a team member|{days} users] in our workspace.",
        "Can you merge my two [accounts|profiles] into one?",
        "Our admin has left, so the account needs a new owner.",
        "I'd like to [close|delete] my account and have my personal data erased.",
    ],
    "bug": [
        "The app [crashes|closes itself] when I open {feature} on my {device}.",
        "Since the update, {feature} shows [a blank screen|error {code}].",
        "The save button in {feature} does nothing, and I get error {code}.",
        "[Dates|Totals] in {feature} are [displayed wrongly|garbled]; it looks like a bug.",
        "Steps to reproduce: open {feature}, press back, and it crashes.",
    ],
    "performance": [
        "It takes [over a minute|ages|{days} minutes] to load {feature}.",
        "Everything is [very|painfully] [slow|sluggish] [in the mornings|on my {device}].",
        "[Searches|Uploads] [time out|crawl along] although our connection is fast.",
        "Scrolling through {feature} lags, and the fan spins up.",
        "Pages used to load at once and now they are slow.",
    ],
    "feature-request": [
        "It would be [great|handy|nice] to have {wish}.",
        "[Any plans|Is it on the roadmap] to [add|support] {wish}?",
        "A suggestion: [please add|we would love] {wish}.",
        "I wish {feature} had {wish}.",
    ],
    "subscription": [
        "I want to [cancel|pause] my [subscription|plan] before it renews.",
        "How do we [upgrade|downgrade] to the [team|basic|annual] plan?",
        "My [trial|membership] [renewed|ended] without any warning.",
        "What is the difference between the monthly and the annual plan?",
        "Please turn off automatic renewal of our subscription.",
    ],
}
FILLERS = {
    "when": "yesterday|last week|on Monday|on Friday|two days ago|last month",
    "month": "January|March|April|June|September|November",
    "money": "$9|$19.99|$42|$120|€15|€64.50|£30",
    "product": "headset|desk lamp|keyboard|router|webcam|monitor stand|speaker",
    "device": "phone|tablet|laptop|work computer",
    "feature": "the dashboard|the calendar|the reports page|the inbox|the editor|the settings",
    "wish": "a dark mode|keyboard shortcuts|an export to PDF|offline use|custom fields",
    "country": "Norway|Canada|Japan|Portugal|New Zealand",
    "order": "#10482|#20977|#31560|#44218|#58003",
    "days": "three|four|five|six|ten",
    "code": "500|403|E17|0x80",
    "opening": "Hi,|Hello team,|Good morning.|Hey!|Second time writing.|Sorry to bother you.|||",
    "closing": "Thanks!|Please advise.|This is urgent.|No rush.|Kind regards.|Any help welcome.||",
    "linking": "Also:|On top of that:|One more thing.|||",
}
# Topics that share a ticket are also the ones that get confused.
RELATED = {
    "billing": ["refund", "subscription"],
    "refund": ["billing", "damaged-item"],
    "shipping": ["damaged-item", "refund"],
    "damaged-item": ["shipping", "refund"],
    "login": ["account", "bug"],
    "account": ["login", "subscription"],
    "bug": ["performance", "feature-request"],
    "performance": ["bug"],
    "feature-request": ["bug"],
    "subscription": ["billing", "account"],
}


def written_out(phrase: str, rng: random.Random) -> str:
    phrase = re.sub(r"\[(.*?)\]", lambda match: rng.choice(match[1].split("|")), phrase)
    return re.sub(r"\{(.*?)\}", lambda match: rng.choice(FILLERS[match[1]].split("|")), phrase)


def ticket(rng: random.Random) -> tuple[str, list[str]]:
    topics = [rng.choice(list(PHRASES))]
    if rng.random() < 0.4:
        topics.append(rng.choice(RELATED[topics[0]]))
    if rng.random() < 0.12:
        topics.append(rng.choice([topic for topic in PHRASES if topic not in topics]))
    parts = [" ".join(rng.sample(PHRASES[topic], rng.choice((1, 1, 2)))) for topic in topics]
    text = written_out("{opening} " + " {linking} ".join(parts) + " {closing}", rng)
    return " ".join(text.split()), sorted(topics)


def mistagged(true: list[str], rng: random.Random) -> list[str]:
    given = set()
    for tag in true:
        draw, related = rng.random(), rng.choice(RELATED[tag])
        if draw >= DROP_RATE + SWAP_RATE:
            given.add(tag)
        if DROP_RATE <= draw < DROP_RATE + SWAP_RATE + EXTRA_RATE:
            given.add(related)
    return sorted(given)


def write_csv(path: Path, header: str, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def main(folder: Path) -> None:
    rng = random.Random(SEED)
    tickets: dict[str, list[str]] = {}
    while len(tickets) < TRAINING_TICKETS + TEST_TICKETS:
        tickets.setdefault(*ticket(rng))

    training, test, planted = [], [], []
    for number, (text, true) in enumerate(tickets.items()):
        start = [f"T-{1001 + number}", str(date(2026, 1, 5) + timedelta(number // 4)), text]
        if number >= TRAINING_TICKETS:
            test.append([*start, ";".join(true)])
            continue
        given = mistagged(true, rng)
        training.append([*start, ";".join(given)])
        planted += [[start[0], tag, "wrong"] for tag in given if tag not in true]
        planted += [[start[0], tag, "missing"] for tag in true if tag not in given]
    write_csv(folder / "tickets.csv", "id created text tags", training)
    write_csv(folder / "tickets_test.csv", "id created text tags", test)
    write_csv(folder / "tickets_planted.csv", "id label error", planted)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
