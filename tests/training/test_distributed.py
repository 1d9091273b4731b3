"""Two processes on the CPU, started by `accelerate launch`. Each runs this file as a script."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import torch
import typer
from safetensors.torch import load_file, save_file

import vqfont
from tests.paths import SAMPLE
from vqfont.cli import making
from vqfont.fonts import Face
from vqfont.pipelines import pipeline

TEXT = making.DEMO_TEXT[:33]  # one process gets two batches, and the other one


def test_two_processes_stay_in_step_resume_and_shard_a_font(tmp_path):
    from vqfont.training.data.corpus import pack_fonts

    pack_fonts([Face(SAMPLE)], tmp_path / "glyphs.pack", glyphs_per_face=24)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = f"--cpu --num_machines 2 --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    launch = [sys.executable, "-m", "accelerate.commands.launch", *place]
    runs = [
        subprocess.Popen(
            [*launch, "--machine_rank", rank, __file__, tmp_path],
            env=os.environ | {"RANK": rank, "WORLD_SIZE": "2", "LOCAL_RANK": "0", "OMP_NUM_THREADS": "1"},
        )
        for rank in "01"
    ]
    try:
        assert [run.wait(300) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()

    for stage in ("tokenizer", "generator"):
        states = [load_file(tmp_path / f"{stage}-{rank}.safetensors") for rank in range(2)]
        torch.testing.assert_close(*states, rtol=0, atol=0)
    torch.testing.assert_close(*(load_file(tmp_path / run / "model.safetensors") for run in ("whole", "pieces")))
    assert (tmp_path / "sharded" / "font.ttf").read_bytes() == (tmp_path / "in-turn" / "font.ttf").read_bytes()
    faces = [Face(tmp_path / name / "font.ttf") for name in ("sharded", "alone")]
    sharded, alone = (face.draw(TEXT, faces[1].frame).astype(float) for face in faces)
    assert faces[0].chars == faces[1].chars
    assert (abs(sharded - alone).sum((1, 2)) < 0.05 * alone.sum((1, 2))).all()  # other batches round a little otherwise


def main(folder):
    from vqfont.training import train
    from vqfont.training.recipe import make_recipe

    rank, run_stage = os.environ["RANK"], train.run_stage
    recipe = make_recipe(preset="tiny", steps=6, tokenizer_share=0.5, episode_size=4)
    while not train.train(folder / "glyphs.pack", folder / "pieces", recipe, stop_after=0):
        pass

    def run_and_record(stage, data, plan, *rest):
        finished = run_stage(stage, data, plan, *rest)
        state = {name: tensor.contiguous() for name, tensor in stage.state_dict().items()}
        save_file(state, folder / f"{plan.name}-{rank}.safetensors")
        return finished

    train.run_stage = run_and_record
    train.train(folder / "glyphs.pack", folder / "whole", recipe)

    with contextlib.suppress(typer.Exit):
        making.generate([SAMPLE], folder / "sharded" / "font.ttf", TEXT, device="cpu")
    if rank == "0":
        pipe = vqfont.VQFontPipeline.from_pretrained(device="cpu")
        pipe(TEXT, SAMPLE).save(folder / "alone" / "font.ttf")
        pipeline._share_out = lambda maker, chars: [*maker.batches(chars[::2]), *maker.batches(chars[1::2])]
        pipe(TEXT, SAMPLE, sharded=True).save(folder / "in-turn" / "font.ttf")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
