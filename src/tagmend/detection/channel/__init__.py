"""The noise model, which turns out-of-fold scores into error probabilities."""
