"""The tuned constants of the default method.

docs/benchmarks/protocol.md says on which data sets they were chosen. Sizes of blocks and other
constants that only affect speed stand beside the code that uses them.
"""

from dataclasses import dataclass
from typing import NamedTuple

AUTO_ABOVE = 0.5  # A change is worth making once it is likelier right than wrong.


@dataclass(frozen=True)
class EvidenceSettings:
    """The models that score the cells."""

    # Saved models predict with the last three of these, so a change needs a new format version.
    ridge_alpha: float = 3.0  # The penalty, for rows of unit length.
    kernel_alpha: float = 1.0
    kernel_width: float = 1.5  # Of the RBF kernel; unit rows are at squared distances of 0 to 4.
    n_neighbours: int = 30
    vote_sharpness: float = 8.0  # A neighbour's vote weighs exp(this x its cosine).

    title_weight: int = 2  # A word of a text's first line counts so many times.
    template_rows: int = 5  # A long line that so many texts share belongs to a template.
    meaning_prior_rows: float = 2.0  # Shrinks how telling a label's name is to the usual.

    # With over so many labels and so many cells, each row is scored for a shortlist of labels.
    shortlist_from: tuple[int, int] = (200, 10_000_000)
    shortlist_per_source: int = 24
    shortlist_random: int = 8  # They stand for all the other labels.
    labels_per_term: int = 32  # The cheap model that picks labels keeps so many for each term.


@dataclass(frozen=True)
class CheckSettings:
    """Which new rows fail a check."""

    # A tag fails, or gets a warning, if it is more suspect than any in this share of the
    # training rows: by its probability of an error, or by how badly it fits its row.
    check_quantiles: tuple[float, float] = (0.993, 0.985)
    misfit_quantiles: tuple[float, float] = (0.993, 0.972)
    # The bounds on the two thresholds of a misfit, as likelihood ratios.
    misfit_bounds: tuple[tuple[float, float], tuple[float, float]] = ((5, 200), (2, 60))
    # A tag also fails if its probability is so many times below that in any of its label's rows,
    record_factor: float = 6.0
    record_uses: int = 50  # for a label with so many.
    planted_share: float = 0.1  # The weight of the planted tags, beside that of the given ones.
    planted_swaps: float = 0.2  # How many take the place of a tag, for each that is added.
    check_thresholds: tuple[float, float] = (0.2, 0.95)  # A probability's stays within these,
    noisy_threshold: float = 0.7  # and under this if heavy noise is what makes the rows suspect.
    open_vocabulary: float = 0.004  # New tags pass if more than this share of rows will bring one.
    copy_cosine: float = 0.9  # A text this like a training row is taken for an edit of that row.


@dataclass(frozen=True)
class Settings:
    """The channel: from the scores to the probabilities of errors."""

    # Skill: the correlation of out-of-fold scores with the tags.
    min_skill: float = 0.05  # Below it, the features are said not to predict the tags at all.
    min_label_skill: float = 0.1  # Below it, one label is called unpredictable,
    min_tags_to_learn: int = 20  # if it has so many tags.
    min_tags_to_judge: int = 5  # A label with fewer never changes unchecked.
    unpredictable_discount: float = 0.1  # Such a label's tags are this much less suspect.

    # Absent cells are chosen as candidates as if at least this share of true tags were missing.
    likely_tag_suspicion: float = 0.1

    # The row's other tags.
    context_alpha: float = 10.0  # The penalty of the ridge regression of one label on the others.
    context_factor: float = 5.0  # They change a tag's probability by at most this factor.

    # The channel's form. Saved models predict with it, so a change needs a new format version.
    max_dropped: float = 0.9  # No true tag is dropped more often than this,
    max_added: float = 0.9  # and no untrue one is added more often.
    log_score_floor: float = 0.3  # This times the label's frequency keeps a logarithm finite.
    log_score_scale: float = 0.3  # Gives that logarithm about the spread of the score itself.

    # Light noise: the prior rates of slips, for each true tag.
    slip_add: float = 0.01
    slip_drop: float = 0.2
    slip_swap: float = 0.007
    large_vocabulary: int = 100  # With fewer labels, the drop rate falls with their square.
    # A label with n uses is next used unlike all of them with the probability this / (n + 1).
    novel_use: float = 0.5
    # It has been overlooked on about this / (n + 1)^2 rows, which only its meaning can point to.
    overlooked_rows: float = 2.0

    # Heavy noise. On true tags, the noise model finds these multiples of (1 - F1)^2 errors a tag.
    spurious_wrong: float = 1.0
    spurious_missing: float = 1.5
    min_spurious: float = 0.008  # Even a perfect classifier leaves some true tags unexplained.
    tail_weight: float = 2.0  # F1 is lowered by this times the share of the tags in the tail.
    # Where it finds fewer missing tags than this for each wrong one, fewer slips lose a tag.
    lopsided_noise: float = 0.5

    tail_uses: int = 10  # The tail is the tags of the labels with fewer uses.
    surest_share: float = 0.2  # The surest cells, with this share of all expected drops,
    min_surest_drops: float = 0.95  # must have about as many drops as are expected of them.

    # New rows. A text gets no tags if its evidence is under this share of the weakest rows' own.
    min_evidence_share: float = 0.5
    weakest_rows: float = 0.02
    trusted_answers: int = 20  # So many move a model's label frequencies half way to a review's.


@dataclass(frozen=True)
class AnswerSettings:
    """What answers say about the other cells."""

    # The prior standard deviations of the corrections, in log odds.
    level_deviation: float = 2.0
    label_deviation: float = 0.6
    annotator_deviation: float = 0.5
    top_deviation: float = 0.5  # And of the slopes on the covariates.
    log_odds_deviation: float = 0.3
    p_true_deviation: float = 0.1
    other_tags_deviation: float = 0.7
    only_tag_deviation: float = 1.0
    opposite_deviation: float = 0.3  # The row's likeliest error of the other kind.
    frequency_deviation: float = 0.2
    context_deviation: float = 0.5
    label_term_deviation: float = 1.7  # And of the local corrections.
    label_tag_deviation: float = 1.2
    term_deviation: float = 0.8
    row_deviation: float = 1.8
    # A kind with n answers gains this / sqrt(n + 1) in log odds, so it isn't given up early.
    exploration: float = 6.0
    annotator_prior_errors: float = 3.0  # Shrinks each annotator's rate to the common one.


@dataclass(frozen=True)
class CountSettings:
    """The random sample that counts the errors."""

    min_sample: int = 50
    sample_size: int = 200
    enough_answers: int = 100  # With fewer, the estimates are called rough.
    sample_given_share: float = 0.4  # Missing tags hide among more cells, and need more answers.
    sample_given_floor: float = 0.2  # These two give the many unlikely cells some answers too.
    sample_flattening: float = 0.5
    unseen_share: float = 0.75  # The missing tags that no method suspects, for each that it does.
    unlikely_slope: float = 0.8  # Negative log odds are shrunk by this before they are calibrated.


@dataclass(frozen=True)
class AutoSettings:
    """Changes without any answer need a strong classifier, and plenty of noise."""

    min_f1: float = 0.78
    noise_factor: float = 3.0  # Times the noise that the model would find in true tags.
    min_noise: float = 0.1  # Errors for each tag. Fewer may well be valid exceptions.
    max_emptied: float = 0.25  # Tagged rows left without a true tag, for each wrong tag.
    long_tail: float = 0.15  # With this share of the tags in the tail, nothing changes.
    max_label_share: float = 0.65  # A label with enough tags to learn loses no more of them,
    label_factor: float = 3.0  # unless that is within this factor of all labels' share.


@dataclass(frozen=True)
class SpotCheckSettings:
    """Which changes a few answers allow."""

    precision: float = 0.8  # The default share of its changes that must be right.
    confidence: float = 0.9
    band_ends: tuple[float, ...] = (0.02, 0.05, 0.1, 0.2, 0.4)  # As shares of the tags.
    smallest_band: int = 25  # A smaller one is joined with the next.
    looks: tuple[int, ...] = (12, 19, 26)  # A band is judged after so many answers.
    max_answers: int = 50  # At most, for the removals and again for the additions.


EVIDENCE = EvidenceSettings()
CHECKS = CheckSettings()
SETTINGS = Settings()
ANSWERS = AnswerSettings()
COUNT = CountSettings()
AUTO_FIX = AutoSettings()
SPOT_CHECK = SpotCheckSettings()


class Prior(NamedTuple):
    """A parameter costs `penalty` times its squared distance from `mean`."""

    mean: float
    penalty: float
    reach: float  # A bound on that distance, which keeps a wild trial step from overflowing.


# Of the parameters in detection/channel/likelihood.py. The shared ones are nearly free. A
# label's own are pulled towards zero, so that a rare label borrows from the common ones.
PRIORS = {
    "weights": Prior(0, 0.1, 100),
    "bias": Prior(0, 0, 100),
    "frequency_weight": Prior(0, 0, 20),
    "drop": Prior(-1.5, 0.05, 12),
    "add_at_random": Prior(-3, 0.1, 10),
    "add_related": Prior(-2, 0.1, 10),
    "label_gain": Prior(0, 5, 3),
    "label_bias": Prior(0, 0.5, 30),
    "label_drop": Prior(0, 10, 8),
    "label_add": Prior(0, 2, 8),
}
