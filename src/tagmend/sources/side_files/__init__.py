"""The files that go with a data set: features, definitions, reference tags and predictions."""
