"""Where the tests find their inputs."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "vqfont" / "fonts" / "data" / "sample.ttf"
STORED = ROOT / "tests" / "data" / "format-1"  # as commit 1673ff1 wrote them. Never write them again
