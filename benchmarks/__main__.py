"""Print vqfont's speed as Markdown tables. Each ratio compares things measured in this one run."""

import argparse
import importlib

import torch

# A section imports only what it needs, so the attention can be measured with nothing but torch and einops.
SECTIONS = {
    "attention": "attention.eager",
    "compiled": "attention.compiled",
    "flex": "attention.flexible",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="sections to run")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    hardware = torch.cuda.get_device_name(options.device) if options.device.type == "cuda" else "CPU"
    print(f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}", flush=True)
    for section in options.only:
        module, function = SECTIONS[section].split(".")
        getattr(importlib.import_module(f"benchmarks.{module}"), function)(options.device)


if __name__ == "__main__":
    main()
