"""A typeface as files: fonts, folders for other tools, and the proof sheet."""
