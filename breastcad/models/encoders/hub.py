"""Where pretrained backbones come from: the Hub at a pinned revision, or the user's folder."""

import hashlib
import re
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from breastcad.errors import ModelError

if TYPE_CHECKING:  # whether a download is possible is known without waiting for torch
    import torch

WEIGHTS_FILE = "model.safetensors"
_PATIENCE_SECONDS, _GIVE_UP_SECONDS = 2, 15

# Transformers' parameter names for ViT and DINOv2, as timm spells them.
_RENAMES = (
    (r"^embeddings\.cls_token", "cls_token"),
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"^layernorm\.", "norm."),
    (r"^encoder\.layer\.", "blocks."),
    (r"attention\.output\.dense", "attn.proj"),
    (r"intermediate\.dense", "mlp.fc1"),
    (r"output\.dense", "mlp.fc2"),
    (r"layernorm_before", "norm1"),
    (r"layernorm_after", "norm2"),
    (r"layer_scale(\d)\.lambda1", r"ls\1.gamma"),
)


@dataclass(frozen=True)
class Checkpoint:
    """One pretrained network: its Hub repository and the timm architecture that it fills."""

    repo: str
    architecture: str
    revision: str = "main"
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    sha256: str | None = None  # of the weights file at that revision

    def fetch(self, folder: Path | None) -> Path:
        """The weights file, from the user's folder if there is one, and else from the Hub."""
        if folder:
            path = folder / self.repo / WEIGHTS_FILE
            if not path.is_file():
                raise self._error(f"is not at {path}")
            return path

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.repo, WEIGHTS_FILE, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        self._check_online()
        print(f"Downloading the backbone {self.repo} (once)", file=sys.stderr)
        try:
            return Path(str(hf_hub_download(self.repo, WEIGHTS_FILE, revision=self.revision)))
        except Exception as error:  # The Hub client's errors share no base class across versions.
            raise self._error("could not be downloaded", f"({type(error).__name__}) ") from error

    def _check_online(self) -> None:
        """The Hub's client would try again and again, for half a minute, in silence."""
        from huggingface_hub import constants, get_session

        slow = self._error("needs a download, and this computer may be offline. Still trying")
        warning = threading.Timer(_PATIENCE_SECONDS, print, [slow], {"file": sys.stderr})
        warning.start()
        try:
            get_session().head(constants.ENDPOINT, timeout=_GIVE_UP_SECONDS)
        except Exception as error:
            raise self._error("needs a download, and this computer is offline") from error
        finally:
            warning.cancel()

    def state_dict(self, folder: Path | None) -> dict[str, "torch.Tensor"]:
        """The weights under timm's parameter names."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        path = self.fetch(folder)
        damaged = self._error(f"is damaged at {path}, or is of another revision", "Delete it. ")
        with path.open("rb") as file:
            if self.sha256 and hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise damaged
        try:
            state = load_file(path)
        except SafetensorError as error:
            raise damaged from error
        return _timm_names(state) if "embeddings.cls_token" in state else state

    def _error(self, cause: str, first: str = "") -> ModelError:
        return ModelError(
            f"The backbone {self.repo} {cause}.",
            f"{first}On a connected machine, download "
            f"https://huggingface.co/{self.repo}/resolve/{self.revision}/{WEIGHTS_FILE}, save it "
            f"as FOLDER/{self.repo}/{WEIGHTS_FILE}, and set BREASTCAD_BACKBONES=FOLDER.",
        )


def _timm_names(state: dict[str, "torch.Tensor"]) -> dict[str, "torch.Tensor"]:
    import torch

    renamed = {}
    for name, tensor in state.items():
        if re.search(r"pooler|mask_token|attention\.(key|value)", name):
            continue
        if "attention.query" in name:
            parts = [state[name.replace("query", part)] for part in ("query", "key", "value")]
            name = name.replace("attention.attention.query", "attn.qkv")
            tensor = torch.cat(parts)
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    return renamed
