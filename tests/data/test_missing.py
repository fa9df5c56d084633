import numpy as np
import pandas as pd

from tagmend.data.missing import is_missing


def test_it_agrees_with_pandas():
    absent = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
    present = ["", "None", "nan", "<NA>", 0, 0.0, np.inf, False, np.datetime64("2020-01-01")]
    assert [is_missing(value) for value in absent + present] == list(map(pd.isna, absent + present))
    assert not any(map(is_missing, ([], [None], np.array([np.nan, 1]))))
