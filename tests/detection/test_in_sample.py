import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

import tagmend
from tagmend.data.dataset import features_of
from tagmend.detection.in_sample import refuse_in_sample
from tests.samples import blobs

MODELS = [
    LogisticRegression(C=1),
    LogisticRegression(C=1000),
    RandomForestClassifier(15, random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_only_scores_from_a_model_that_saw_the_tags_are_refused(model, tickets, tickets_audit):
    X = TfidfVectorizer().fit_transform(tickets.X)
    y = tickets.Y.toarray()
    model = OneVsRestClassifier(model)
    own = features_of(tickets), tickets_audit._state.cells
    refuse_in_sample(cross_val_predict(model, X, y, cv=KFold(3), method="predict_proba"), *own)
    with pytest.raises(tagmend.InputError, match="cross_val_predict"):
        refuse_in_sample(model.fit(X, y).predict_proba(X), *own)


def test_a_model_that_knows_the_truth_is_welcome_and_a_copy_of_the_tags_is_not():
    X, given, true = blobs()
    X = X + 4 * np.random.default_rng(0).normal(size=X.shape)
    aided = tagmend.audit(X, given, probabilities=0.1 + 0.8 * true)
    assert average_precision_score((given != true).ravel(), aided.scores.toarray().ravel()) > 0.9
    with pytest.raises(tagmend.InputError, match="too well to be out of sample"):
        tagmend.audit(X, given, probabilities=0.1 + 0.8 * given)
