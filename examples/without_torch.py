"""From references to a font with ONNX Runtime, and no torch: python examples/without_torch.py ONNX REFERENCES TEXT OUT

ONNX is a folder that `vqfont.pipelines.export.save_onnx` wrote.
"""

import sys
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from vqfont.fonts import FontJob, load_references
from vqfont.fonts.likeness import describe


def main(folder, references, text, out):
    encode, paint = (InferenceSession(Path(folder, f"{name}.onnx")) for name in ("encode", "paint"))
    with np.load(Path(folder, "regions.npz")) as table:
        maps, structures = table["maps"], dict(zip(map(chr, table["codes"]), table["structures"]))

    def regions(chars):
        return maps[[structures.get(char, 0) for char in chars]]

    def floats(inks):
        return inks[:, None].astype(np.float32) / 255

    with FontJob(text, load_references(references)) as job:
        known = job.references.sample(48)
        plain, wanted = job.draw_content(known), job.draw_content(job.wanted)
        given = {"styled": floats(job.references.draw(known)), "content": floats(plain), "regions": regions(known)}
        summary, *memory = encode.run(None, given)

        # Characters that look alike in the content font mostly share components.
        count = paint.get_inputs()[2].shape[1]
        picks = np.argsort(-describe(wanted) @ describe(plain).T)[:, np.arange(count) % len(known)]
        style = np.tile(summary.mean(0), (len(picks), 1))
        inputs = floats(wanted), regions(job.wanted), picks, style, regions(known)
        (ink,) = paint.run(None, {one.name: value for one, value in zip(paint.get_inputs(), (*inputs, *memory))})
        job.add(job.wanted, np.rint(255 * ink[:, 0]).astype(np.uint8))
        return job.finish().save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
