"""`tagmend.audit`."""

from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.fitting import Fit, Fitted
from tagmend.auditing.opinions.function import Reader
from tagmend.auditing.opinions.gathering import check_reader, with_opinions
from tagmend.auditing.opinions.given import given_opinions
from tagmend.auditing.opinions.readings import Readings
from tagmend.auditing.policy import Permission
from tagmend.auditing.result import Audit
from tagmend.auditing.spot_check import check_precision
from tagmend.auditing.state import AuditState, UnansweredAudit
from tagmend.curating.rules import RulesPath
from tagmend.curating.scope import Scope, TagChoice
from tagmend.curating.steps import with_review_rules
from tagmend.data.dataset import Dataset, as_dataset, definitions_of, with_untagged
from tagmend.data.labels import Untagged
from tagmend.data.probabilities import as_probabilities
from tagmend.decisions.lines import paths_among
from tagmend.decisions.matching import Decisions, match_decisions
from tagmend.decisions.review_folder import reading_options
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.errors import InputError, warn
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.method import Method
from tagmend.methods.registry import method_named
from tagmend.settings import SETTINGS, SPOT_CHECK
from tagmend.sources.reading import is_readable, read_with
from tagmend.sources.side_files.definitions import Definitions, with_definitions
from tagmend.sources.source import excerpt_of
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

_DEFAULTS = {"encoder": AUTO, "device": None, "n_jobs": None, "random_state": 0}
_MANY_UNTAGGED = 0.05
_READER_LIMIT = 500


def audit(
    X: Any,
    y: Any = None,
    *,
    method: "str | TagClassifier" = "channel",
    encoder: EncoderChoice = AUTO,
    decisions: Any = None,
    probabilities: Any = None,
    groups: Any = None,
    annotators: Any = None,
    definitions: Definitions = None,
    rules: RulesPath = None,
    tags: TagChoice = None,
    min_count: int = 0,
    untagged: Untagged = "empty",
    precision: float = SPOT_CHECK.precision,
    reader: Reader | None = None,
    reader_limit: int = _READER_LIMIT,
    opinions: Any = None,
    refit: bool = False,
    cache: bool = True,
    device: str | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Audit:
    """Find the wrong and the missing tags.

    Args:
        X: a `Dataset` or a file's path (then leave `y` out), texts, a matrix or a data frame.
        y: each row's tags, or a 0/1 matrix in which NaN means "not assessed".
        method: a method's name, or a configured estimator, of which a copy is fitted. The
            options below override the estimator's own where they differ from their defaults.
        encoder: as for `ChannelClassifier`.
        decisions: the table of `suggestions()` with `decision` filled in, or its path, or a
            list of those. The decided cells are taken as facts, and correct the rest.
        probabilities: out-of-sample probabilities from your own model, as further evidence.
            They are refused if they fit the given tags as only a model that saw them would.
        groups: a value for each row; rows that share one are never each other's evidence.
        annotators: who tagged each row.
        definitions: what each tag means, as a dict, or as the path of a table, a YAML or JSON
            mapping, or a folder with a file for each tag. A defined tag that no row has becomes
            a further label, after those of the data.
        rules: a rules file. Its tags are merged first, and the suggestions respect the rest.
        tags: audit these labels alone: names, "a,b" or "prefix*".
        min_count: audit only the labels that are given at least this often.
        untagged: "unknown" takes a row without tags for one that hasn't been tagged yet. It then
            doesn't train the model, and gets suggestions as a new row would.
        precision: the share of the unchecked changes that a spot check must show to be right.
        opinions: what a reader of rows suggests: the folder of `tagmend ask` with its replies, or
            a table or its path, with the columns `id` or `row`, `label`, `action`, `confidence`
            from 1 to 9, and perhaps `reason`. A line without a label is a row that was found right.
        reader: a second reader, such as a language model. This function gets a polars table with
            the columns `row`, `text`, `label`, `definition` and `other_tags`, and returns for each
            line the probability that the label belongs on the row, or NaN. To give reasons too,
            it returns a table with the columns `probability` and `reason`. Its opinions are
            evidence, weighted by its measured skill, and are never taken for decisions.
        reader_limit: the most lines that the reader gets.
        refit: whether to fit the method again, with the decided cells as facts. It takes as long
            as the first audit, and pays once the decisions change many tags.
        cache: whether to keep the evidence on disk, and to reuse that of an earlier audit of the
            same data. The result is the same either way.
        device: as for `ChannelClassifier`.
        n_jobs: threads to use; all cores by default.
        random_state: the seed.
    """
    check_reader(reader, reader_limit)
    check_precision(precision)
    if y is None and is_readable(X):
        data = read_with(X, reading_options({}, decisions))
    else:
        data = as_dataset(X, y)
    data = with_untagged(data, untagged)
    options = {"encoder": encoder, "device": device, "n_jobs": n_jobs, "random_state": random_state}
    model = method if isinstance(method, Fitted) else configured(method, **options)
    annotators = data.annotators if annotators is None else annotators
    if probabilities is not None:
        p_true = as_probabilities(probabilities, data.label_names, len(data))
        data = replace(data, probabilities=p_true)
    data = with_definitions(data, definitions)
    all_rules = with_review_rules(rules, paths_among(decisions))
    answers = match_decisions(data, decisions, all_rules, undecided_too=False)
    scope = answers.scope.limited(tags, min_count)
    verified = answers.verified()
    readings = None if opinions is None else given_opinions(opinions, scope)
    fit = Fit.prepare(model, scope, answers.accepted(), groups, annotators)
    result = run_audit(
        fit,
        scope,
        verified,
        annotators=annotators,
        precision=precision,
        refit=refit,
        cache=cache,
        carried=answers,
        readings=readings,
        reader=reader,
        reader_limit=reader_limit,
    )
    _warn_of_unjudged_labels(result._state.unanswered.too_rare, scope.audited())
    return result


def run_audit(
    fit: Fit,
    scope: Scope,
    verified: Sparse,
    *,
    annotators: Any = None,
    precision: float = SPOT_CHECK.precision,
    refit: bool = False,
    cache: bool = False,
    carried: Decisions | None = None,
    readings: Readings | None = None,
    reader: Reader | None = None,
    reader_limit: int = _READER_LIMIT,
) -> Audit:
    """An audit from top to bottom. Its lists keep all facts of `carried`."""
    if refit:
        fit = fit.with_answers(verified[:, scope.columns])
    # 1. The method gathers evidence, and turns it into error probabilities.
    scores = fit.scores(cached=cache)
    # 2. A person's answers settle their own cells, and correct the others.
    unanswered = UnansweredAudit(scores, fit.cells, fit.seed)
    copies = ExactCopies(scope.whole, fit.cells.annotators)
    state = AuditState(unanswered, fit.cells, scope, copies, precision=precision)
    state = state.with_answers(verified)
    # 3. A second reader gives its opinions.
    if fit.is_main_process:
        state = with_opinions(state, readings, reader, reader_limit)
    # 4. The policy says which changes may be made unchecked.
    return Audit(Permission.of(state), fit, annotators, carried)


def untagged_note(data: Dataset) -> str | None:
    """Names the option for rows that haven't been tagged yet, where many rows may be such."""
    untagged = int(np.count_nonzero(np.diff(data.Y.indptr) + np.diff(data.unassessed.indptr) == 0))
    n_rows = len(data)
    if untagged and (excerpt := excerpt_of(data)) is not None:  # Such rows are often suspect.
        untagged = excerpt.sample["rows_without_tags"]
        n_rows = excerpt.sample["rows"]
    if untagged < _MANY_UNTAGGED * n_rows:
        return None
    return (
        f"{untagged:,} of {counted(n_rows, 'row')} have no tags, and teach the model that none "
        "applies. If they haven't been tagged yet, add --untagged unknown."
    )


def _warn_of_unjudged_labels(too_rare: Array, data: Dataset) -> None:
    # A tag that is only defined has had its own warning.
    is_used = (column_sums(data.Y) > 0) | [not text for text in definitions_of(data)]
    causes = {
        f"Too rare to judge, with under {SETTINGS.min_tags_to_judge} tags each": too_rare & is_used,
        "On every row, with nothing to compare to": column_sums(data.Y) == len(data),
    }
    sentences = [
        f"{cause}, and so never changed without a review: "
        f"{counted(int(labels.sum()), 'label')} ({listed(compress(data.label_names, labels))})."
        for cause, labels in causes.items()
        if labels.any()
    ]
    if sentences:
        warn(" ".join(sentences))


def configured(method: str | Method, **options: Any) -> Method:
    if method == ChannelMethod.method_name:
        return ChannelMethod(**options)
    if isinstance(method, str):
        return method_named(method)(**options)
    if not isinstance(method, Method):
        raise InputError("method must be a name, such as 'channel', or a tagmend estimator.")
    chosen = {name: value for name, value in options.items() if value != _DEFAULTS[name]}
    return method._unfitted(**chosen)
