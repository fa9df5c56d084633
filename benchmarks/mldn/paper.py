"""MLDN's figures in Tables 1 to 4 of "Limited-Supervised Multi-Label Learning with Dependency
Noise" (Wang, Zhao, Wang, Shan and Wang, AAAI 2024)."""

MEASURES = ("ranking_loss", "one_error", "average_precision")

# The three measures, and then the seconds. The paper has all of mirflickr, not 5,000 rows.
FIGURES = {
    ("slashdot", "extra"): (0.124, 0.439, 0.656, 1.65),
    ("medical", "extra"): (0.008, 0.201, 0.821, 1.56),
    ("enron", "extra"): (0.010, 0.207, 0.676, 2.48),
    ("scene", "extra"): (0.078, 0.218, 0.869, 0.28),
    ("yeast", "extra"): (0.179, 0.224, 0.764, 0.84),
    ("20ng", "extra"): (0.073, 0.314, 0.777, 12.57),
    ("corel5k", "extra"): (0.273, 0.703, 0.196, 1.92),
    ("mirflickr_5k", "extra"): (0.126, 0.311, 0.790, 0.86),
    ("slashdot", "missing"): (0.100, 0.408, 0.680, 5.62),
    ("medical", "missing"): (0.045, 0.166, 0.831, 3.47),
    ("enron", "missing"): (0.082, 0.195, 0.687, 2.17),
    ("scene", "missing"): (0.117, 0.342, 0.792, 0.17),
    ("yeast", "missing"): (0.174, 0.233, 0.750, 0.09),
    ("20ng", "missing"): (0.075, 0.331, 0.770, 12.14),
    ("corel5k", "missing"): (0.167, 0.686, 0.277, 7.37),
}
SETS = tuple(dict.fromkeys(name for name, _ in FIGURES))
EURLEX_SHAPE, EURLEX_LABELS = (19_348, 5_000), 412
