"""List GBK's traditional hanzi with their simplified forms, by OpenCC (Apache-2.0): python recipes/build_variants.py

It needs `pip install opencc`. Each word of the list is a simplified hanzi, then its traditional forms.
"""

import textwrap
from collections import defaultdict

from opencc import OpenCC

from vqfont.fonts import charset
from vqfont.fonts.characters import VARIANTS

if __name__ == "__main__":
    simplify, known, forms = OpenCC("t2s").convert, set(charset("gbk")), defaultdict(str)
    for char in sorted(known):
        if (simple := simplify(char)) != char and simple in known:
            forms[simple] += char
    VARIANTS.write_text(textwrap.fill(" ".join(map("".join, sorted(forms.items()))), 70) + "\n", "utf-8")
