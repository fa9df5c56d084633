"""The server's side of the page for tags."""
