"""Few-shot Chinese font generation, after VQ-Font (Yao et al., AAAI 2024)."""
