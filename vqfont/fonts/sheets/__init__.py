"""The handwriting sheet: its geometry, printing it, and reading it back."""
