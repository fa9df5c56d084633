"""The default method: true tags are hidden, and reach the file through a noisy channel."""
