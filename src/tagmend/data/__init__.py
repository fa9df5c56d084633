"""Files and arrays in, one form of features and labels out."""
