"""Programs that use the promised names keep working."""

import inspect
import re

import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import tagmend
from docs.reference import commands, promises, surface
from tagmend.cli import main
from tests.samples import blobs


def test_nothing_that_was_promised_is_gone():
    assert not promises.broken(), promises.REFUSAL


def test_every_command_and_exported_name_is_on_record():
    """An emptied record would let any name go unnoticed."""
    recorded = {line.partition("(")[0] for line in promises.FILE.read_text().splitlines()}
    assert {f"tagmend {command}" for command in commands.options()} <= recorded
    for module in surface.modules():
        assert {f"{module.__name__}.{name}" for name in surface.exported(module)} <= recorded


def test_a_name_or_an_option_that_has_gone_is_noticed(tmp_path):
    gone = ["tagmend audit(DATA, *, --out, --gone=)", "tagmend.gone(X)"]
    record = tmp_path / "interface.txt"
    record.write_text("\n".join(["tagmend audit(DATA, *, --out)", *gone]))
    assert promises.broken(record) == gone


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("f(a, b=, *, c=)", True),
        ("f(a=, b=, d=, *, e=, c=)", True),
        ("f(a, b=, c=)", True),
        ("f(a, b=)", False),
        ("f(a, d=, b=, *, c=)", False),
        ("f(a, *, b=, c=)", False),
        ("f(a, b, *, c=)", False),
        ("f(a, b=, *, c=, d)", False),
        ("f(x, b=, *, c=)", False),
        ("f", False),
        (None, False),
    ],
)
def test_only_additions_keep_a_promise(new, is_kept):
    assert promises.keeps("f(a, b=, *, c=)", new) == is_kept


def results():
    X, given, true = blobs(80)
    X = pd.DataFrame(X).add_prefix("x")
    yield tagmend.compare(X[:50], given[:50], test=(X[50:], true[50:]))
    yield tagmend.noise.diagnose(given, true)
    yield tagmend.noise.class_conditional(true, 0.1)
    quick = {"warmup_epochs": 1, "epochs": 1, "hold_out": False, "max_iter": 3}
    quick |= {"word_vectors": 4, "hidden_size": 4, "further_epochs": 1}
    texts = [f"row {number}" for number in range(80)]
    for module in surface.modules():
        for cls in surface.exported(module).values():
            if inspect.isclass(cls) and issubclass(cls, BaseEstimator):
                options = {name: quick[name] for name in quick.keys() & cls().get_params()}
                yield cls(**options).fit(texts if "word_vectors" in options else X, given)
    yield tagmend.check(tagmend.ChannelClassifier().fit(X, given), X, given)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_the_reference_lists_what_real_objects_have_and_no_more(tickets, tickets_audit):
    mending = tagmend.fix(tickets, tickets_audit.suggestions(), auto=True)
    seen = set()
    for result in (tickets, tickets_audit, tickets_audit.review(), mending, *results()):
        names = {name for name in dir(result) if not name.startswith("_")}
        if isinstance(result, BaseEstimator):
            names -= {*surface.INTERNAL, *result.get_params(), *dir(BaseEstimator)}
            names = {name for name in names if not re.fullmatch(r"set_\w+_request", name)}
            if "word_vectors" in result.get_params():  # It reads texts, and by itself.
                names = (names - {"encoder"}) | {"n_features_in_", "feature_names_in_"}
        assert names == surface.members(type(result)).keys(), type(result)
        seen.add(type(result))
    exported = [value for m in surface.modules() for value in surface.exported(m).values()]
    assert seen == {c for c in filter(inspect.isclass, exported) if not issubclass(c, Exception)}


def test_docstrings_describe_only_parameters_that_exist():
    for module in surface.modules():
        for value in surface.exported(module).values():
            assert value.__doc__, value
            is_class = inspect.isclass(value)
            called = filter(None, surface.members(value).values()) if is_class else []
            for one in [value, *called]:
                for name in surface.names_in(surface.described(one, "param")):
                    assert name in inspect.signature(one).parameters, one


@pytest.mark.parametrize("command", commands.options())
def test_the_reference_has_the_options_of_the_help(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    assert main([command, "--help-all"]) == 0
    listed = re.findall(r"^│ +(?:\* +)?((?:--[\w-]+ ?)+)", capsys.readouterr().out, re.MULTILINE)
    options = commands.options()[command]
    names = {name for option in options for name in option.names if name.startswith("--")}
    assert names == set(" ".join(listed).split())
    assert all(option.meaning for option in options)


@pytest.mark.parametrize("command", commands.options())
def test_the_help_fits_a_screen(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    assert main([command, "--help"]) == 0
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 45
    assert all(
        option.names[0] in printed for option in commands.options()[command] if option.is_required
    )
