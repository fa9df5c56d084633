"""Requests that are scored together get the replies that they would get alone."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagmend.errors import InputError
from tagmend.server.model.api import ModelApi
from tagmend.server.model.batching import Batcher

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")

ODD_REQUESTS = [
    {"text": "Where is my parcel?", "tags": ["Urgent", "shipping"]},
    {"text": "Where is my parcel?", "tags": ["urgent", "Shipping"]},
    {"text": 5, "tags": ["bug"]},
    {"text": "It crashes", "tags": [["bug"]]},
    {"rows": [{"text": "It crashes", "tags": []}, {"tags": []}]},
    {"rows": []},
    [],
]


def outcome(reply):
    return str(reply) if isinstance(reply, InputError) else reply


def approximately(value):
    """Sums in another order may round to another last digit."""
    if isinstance(value, dict):
        return {key: approximately(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value, abs=2e-4) if isinstance(value, float) else value


@pytest.mark.parametrize("route", ["predict", "check"])
def test_each_request_gets_its_own_reply(route, tickets, tickets_audit, write):
    rules = write("rules.txt", "refund implies billing\nbug excludes shipping\n")
    operation = getattr(ModelApi(tickets_audit.model, rules=rules), route)
    chance = random.Random(0)
    requests = [
        {"text": text, "tags": chance.sample(tickets.label_names, chance.randrange(3))}
        for text in chance.sample(tickets.X, 20)
    ]
    requests += ODD_REQUESTS
    chance.shuffle(requests)
    sizes = []

    def counted(request):
        sizes.append(len(request.get("rows", [request])) if request else 0)
        return operation(request)

    async def ask(at_once):
        with ThreadPoolExecutor(1) as worker:
            batcher = Batcher(counted, tickets.label_names, worker)
            asked = (batcher.answer(request, 100) for request in at_once)
            return list(map(outcome, await asyncio.gather(*asked, return_exceptions=True)))

    alone = [asyncio.run(ask([request]))[0] for request in requests]
    assert asyncio.run(ask(requests)) == approximately(alone)
    assert max(sizes) >= 20
    assert "Row 0 needs 'text', which is a string." in alone
