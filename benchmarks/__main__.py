"""Print vqfont's speed as Markdown tables. Each ratio compares things measured in this one run."""

import argparse
import importlib

import torch

# A section imports only what it needs, so the attention can be measured with nothing but torch and einops.
SECTIONS = {
    "attention": "attention.eager",
    "compiled": "attention.compiled",
    "flex": "attention.flexible",
    "blocks": "blocks.run",
    "network": "fonts.network",
    "start-up": "fonts.start_up",
    "small": "fonts.small",
    "warm": "fonts.warm",
    "gb2312": "fonts.whole",
    "jobs": "fonts.jobs",
    "sample": "sample.run",
    "27000": "fonts.huge",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="sections to run")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--model", default="base", help="for the sections that make fonts")
    options = parser.parse_args()
    hardware = torch.cuda.get_device_name(options.device) if options.device.type == "cuda" else "CPU"
    print(f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}", flush=True)
    for section in options.only:
        module, function = SECTIONS[section].split(".")
        run = getattr(importlib.import_module(f"benchmarks.{module}"), function)
        run(options.device, *([options.model] if module in ("fonts", "sample") else []))


if __name__ == "__main__":
    main()
