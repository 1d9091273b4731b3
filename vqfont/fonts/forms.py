"""Regional forms: which region a character set or a face belongs to, and which characters differ between two."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from vqfont.fonts.characters import charset, charset_name, is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, FORMS, Face, content_face
from vqfont.fonts.likeness import describe, stray

_CHARSET_FORMS = {"common": "cn", "gb2312": "cn", "gbk": "cn", "big5": "tw", "jisx0208": "jp"}
_VOTERS = 96  # references that are looked at
_CLEAR = 2.0  # standard errors by which another region must beat the mainland
_OTHER_FORM = 4.0  # pixels between two drawings of a character. Less is a matter of taste


def forms_of_charsets(names: Iterable[str]) -> str | None:
    """The region of some named character sets, unless they are of none or of several."""
    regions = {_CHARSET_FORMS[charset_name(name)] for name in names}
    return regions.pop() if len(regions) == 1 else None


def followed_forms(chars: str, draw: Callable[[Sequence[str]], np.ndarray]) -> str | None:
    """The region whose forms the glyphs of `chars` follow, or None if that is not clear.

    Which characters a font has usually tells. Otherwise the glyphs that differ between regions vote, by their shape.
    """
    have = set(chars)
    shares = {region: len(have & own) / len(own) for region, own in _peculiar().items()}
    if len(covered := [region for region, share in shares.items() if share > 0.4]) == 1 and covered != ["tw"]:
        return covered[0]

    faces = [content_face(forms=region) for region in FORMS]
    differing = [char for char in chars if len({face.glyph_id(char) for face in faces}) > 1]
    if len(voters := differing[:: -(-len(differing) // _VOTERS) or 1]) <= _CLEAR**2:
        return None
    mainland, *others = (describe(face.draw(voters, CONTENT_FRAME, 64)) for face in faces)
    seen, leads = describe(draw(voters)), {}
    for region, other in zip(list(FORMS)[1:], others):
        nearer = (seen * (other - mainland)).sum(1)
        leads[region] = nearer.sum() / (np.linalg.norm(nearer) + 1e-6)
    best = max(leads, key=leads.__getitem__)
    if covered == ["tw"]:
        return "hk" if best == "hk" and leads["hk"] > _CLEAR else "tw"
    return best if leads[best] > _CLEAR else "cn" if leads[best] < -_CLEAR else None


def written_alike(chars: str, first: Face, second: Face) -> str:
    """Those of `chars` that have the same form in two of the built-in content faces."""

    def alike(char: str) -> bool:
        if first.glyph_id(char) == second.glyph_id(char):
            return True
        one, other = (face.draw(char, CONTENT_FRAME, 64)[0] for face in (first, second))
        return 2 * max(stray(one, other), stray(other, one)) < _OTHER_FORM

    return "".join(filter(alike, chars))


@cache
def _peculiar() -> dict[str, set[str]]:
    """For each region, the hanzi that only its own standard has."""
    sets = {_CHARSET_FORMS[name]: set(filter(is_hanzi, charset(name))) for name in ("gb2312", "big5", "jisx0208")}
    return {
        region: own.difference(*(other for other in sets.values() if other is not own)) for region, own in sets.items()
    }
