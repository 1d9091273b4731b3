"""From painted pictures to a whole font's glyphs."""
