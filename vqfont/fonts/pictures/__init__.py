"""Pictures of single glyphs: opening, telling ink from paper, naming and placing."""
