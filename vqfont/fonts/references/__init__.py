"""The glyphs that the user brings."""
