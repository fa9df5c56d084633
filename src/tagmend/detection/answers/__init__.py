"""What people's answers and a reader's opinions say about the other cells."""
