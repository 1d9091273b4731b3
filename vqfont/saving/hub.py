"""Finding a model by name, and sharing one on the Hugging Face Hub."""

import re
from os import PathLike
from pathlib import Path

from torch import nn

from vqfont.errors import ModelError
from vqfont.saving.storage import CONFIG, TOKENIZER, WEIGHTS

SHIPPED = Path(__file__).parent.parent / "weights"
_FETCHED = [CONFIG, WEIGHTS, f"{TOKENIZER}/{CONFIG}", f"{TOKENIZER}/{WEIGHTS}"]
_CARD = """---
library_name: vqfont
pipeline_tag: image-to-image
tags: [font-generation, chinese]
---
# A vqfont model

A few-shot Chinese font generator of {millions:.1f} million parameters.

```
vqfont generate my-glyphs/ --charset gb2312 --model THIS-MODEL -o mine.ttf
```

Before you share it, say here what it was trained or tuned on, and under which licence.
"""


def locate(model: str | PathLike, revision: str | None = None) -> Path:
    """The folder of the shipped model, a local one or a hub id's, downloaded if need be."""
    if model == "base":
        return SHIPPED / "base"
    path = Path(model).expanduser()
    if path.is_dir():
        return path
    if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
        raise ModelError(f"There is no model folder {model}. Give base, a folder or a hub id such as owner/name.")
    if path.parent.is_dir():  # a mistyped folder must not fetch a stranger's model
        raise ModelError(f"{path.parent} has no folder {path.name}. Check the path, or fetch a hub id from elsewhere.")

    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=_FETCHED))
    except Exception as error:  # the hub's and its HTTP client's errors share no narrower base
        raise ModelError(
            f"{model} is not a folder, and the hub did not serve it ({type(error).__name__}). Check the name."
        ) from error


def model_card(model: nn.Module) -> str:
    return _CARD.format(millions=sum(parameter.numel() for parameter in model.parameters()) / 1e6)


def upload(folder: Path, repo_id: str, *, private: bool, revision: str | None) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    if private and not api.model_info(repo_id).private:  # creating leaves an existing repository as it is
        raise ModelError(f"{repo_id} exists and is public. Make it private, name another, or give private=False.")
    if revision and not revision.startswith("refs/"):
        api.create_branch(repo_id, branch=revision, exist_ok=True)
    keep = ["README.md"] if api.file_exists(repo_id, "README.md", revision=revision) else []
    return api.upload_folder(folder_path=folder, repo_id=repo_id, revision=revision, ignore_patterns=keep).commit_url
