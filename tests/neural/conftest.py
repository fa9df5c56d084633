import pytest
from transformers import AutoModel, AutoTokenizer

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A folder with the model, without dropout, so that a batch can be split in any way."""
    folder = tmp_path_factory.mktemp("bert")
    try:
        AutoTokenizer.from_pretrained(TINY_BERT).save_pretrained(folder)
        model = AutoModel.from_pretrained(
            TINY_BERT, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
    except OSError:
        pytest.skip(f"{TINY_BERT} can't be fetched")
    model.save_pretrained(folder)
    return folder
