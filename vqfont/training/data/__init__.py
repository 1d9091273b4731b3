"""What is trained on: glyph packs, episodes and made-up styles."""
