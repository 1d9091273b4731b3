"""Cut the demo's sample out of RocknRoll One, a face that no model trains on: python recipes/make_sample.py FONT

FONT is RocknRollOne-Regular.ttf from Debian's fonts-rocknroll. The sample is a modified version under the SIL Open
Font License, so it keeps the notices and takes another name.
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

import vqfont.fonts
from vqfont.training.data.splits import REFERENCE

NAMES = {1: "VQFont Sample", 3: "VQFontSample-Regular", 4: "VQFont Sample", 6: "VQFontSample-Regular"}

if __name__ == "__main__":
    font = TTFont(sys.argv[1], recalcTimestamp=False)
    subsetter = subset.Subsetter(subset.Options(layout_features=[], hinting=False, name_IDs=[0, 2, 5, 13, 14]))
    subsetter.populate(text=REFERENCE)
    subsetter.subset(font)
    for name_id, name in NAMES.items():
        font["name"].setName(name, name_id, 3, 1, 0x409)
    font.save(Path(vqfont.fonts.__file__).with_name("data") / "sample.ttf")
