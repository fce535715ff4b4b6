"""The pretrained networks that a card or a recipe can name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breastcad.errors import ModelError
from breastcad.models.encoders.hub import Checkpoint
from breastcad.settings import Settings

SHARED = "dinov2-s"  # the one that the guard and every default model use
CONVNEXT = "convnext-t"
_GRAPH = 4  # in the exported file's name; raise it when adaptable.py changes
HALF = (0.5, 0.5, 0.5)
CHECKPOINTS = {
    "vit-b": Checkpoint(
        "google/vit-base-patch16-224-in21k",
        "vit_base_patch16_224",
        "b4569560a39a0f1af58e3ddaf17facf20ab919b0",
        HALF,
        HALF,
        sha256="fd4e1169c7aa6c2dbfa8a6448be13b35abc0ee256190857c90009d12c094619b",
    ),
    "deit-b": Checkpoint(
        "timm/deit_base_patch16_224.fb_in1k",
        "vit_base_patch16_224",
        "b78cc5532a69df6bcad9c3a8d76653fd20b31ac6",
        sha256="cd2da27b74ed7f68b599f16c77af3e1e80f01c75f9ad96029d22ce747a247e8e",
    ),
    "dinov2-s": Checkpoint(
        "facebook/dinov2-small",
        "vit_small_patch14_dinov2",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "dinov2-b": Checkpoint(
        "facebook/dinov2-base",
        "vit_base_patch14_dinov2",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
    CONVNEXT: Checkpoint(
        "timm/convnext_tiny.fb_in22k",
        "convnext_tiny",
        "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
        sha256="2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b",
    ),
    "resnet50": Checkpoint(
        "timm/resnet50.a1_in1k",
        "resnet50",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "densenet121": Checkpoint(
        "timm/densenet121.tv_in1k",
        "densenet121",
        "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b",
        sha256="c894c6d9caa317a8ca1942986dee7a16a86c77734a4d691d2abe05389cfef358",
    ),
    "resnet18": Checkpoint(
        "timm/resnet18.a1_in1k",
        "resnet18",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}


@dataclass(frozen=True)
class BackboneSpec:
    """A checkpoint, its input size, and the blocks (or stages) whose tokens are read.

    Taps count from 0 and the network stops at the last. With none, it gives its own pooled
    embedding, as a 1 × 1 grid. With `pooled` it gives both: every token ends with that embedding.
    """

    name: str
    size: int
    taps: tuple[int, ...] = ()
    pooled: bool = False

    @property
    def has_embedding(self) -> bool:
        return self.pooled or not self.taps

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any]) -> "BackboneSpec":
        if entry["name"] not in CHECKPOINTS:
            known = ", ".join(CHECKPOINTS)
            raise ModelError(f"Unknown backbone '{entry['name']}'; this release has {known}.")
        taps = tuple(entry.get("taps", ()))
        spec = cls(entry["name"], entry["size"], taps, entry.get("pooled", False))
        # Heads fitted to one set of weights give confident nonsense on another.
        for key, ours in spec.to_dict().items():
            if key in ("repo", "revision") and entry.get(key, ours) != ours:
                raise ModelError(
                    f"The backbone '{spec.name}' is asked for with the {key} {entry[key]}, and "
                    f"this release has {ours}."
                )
        return spec

    def to_dict(self) -> dict[str, Any]:
        checkpoint = CHECKPOINTS[self.name]
        source = {"repo": checkpoint.repo, "revision": checkpoint.revision}
        entry = {"name": self.name, **source, "size": self.size, "taps": list(self.taps)}
        return entry | ({"pooled": True} if self.pooled else {})


def exported_graphs(cache: Path) -> tuple[Path, str]:
    """The folder of the shared encoder's exported graph, and how that file's name starts."""
    return cache / "encoders", f"{SHARED}-{CHECKPOINTS[SHARED].revision[:8]}-{_GRAPH}-"


def fetch_shared(settings: Settings) -> None:
    """On a first start: download it, or say why that fails, without waiting for torch to load."""
    folder, start = exported_graphs(settings.cache)
    if not any(folder.glob(f"{start}*.onnx")):
        CHECKPOINTS[SHARED].fetch(settings.backbones)
