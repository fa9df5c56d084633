"""People's answers: their file format, and how they find their rows and labels again."""
