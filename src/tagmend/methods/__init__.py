"""The classifiers. They see matrices, never files or terminals."""
