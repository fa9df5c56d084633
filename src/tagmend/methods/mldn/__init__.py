"""MLDN: a sparse linear model beside noise that depends on the features and on the labels."""
