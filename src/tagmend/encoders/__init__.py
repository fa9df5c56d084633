"""From texts and numbers to rows of about unit length."""
