"""Stage what a Hugging Face Space needs to run the app, and push it."""

import re
import shutil
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError
from breastcad.models.bundles import bundle
from breastcad.models.encoders.specs import CHECKPOINTS, CONVNEXT, SHARED

CPU_WHEELS = "https://download.pytorch.org/whl/cpu"
_HARDWARE = {"zero": "zero-a10g", "cpu": "cpu-basic"}
_FOLDERS = ("breastcad", "weights")
_LEFT_OUT = ("__pycache__", "training", "pacs", "weights", "requirements.txt", "LICENSE")
_APP = """\
import sys

from breastcad.cli import main

sys.exit(main(["app"]))
"""
_README = """\
---
title: BreastCAD
short_description: A second reader for breast imaging. Research use only.
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
license: apache-2.0
preload_from_hub:
  - {transformer.repo} model.safetensors {transformer.revision}
  - {cnn.repo} model.safetensors {cnn.revision}
---

An open second reader for breast ultrasound and contrast-enhanced mammography.

**Research use only, not a medical device. Do not upload identifiable images.**
"""


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
        raise BreastCADError(f"'{name}' is not a Space's name. Give it as USER/NAME.")


def stage(folder: Path, hardware: str) -> None:
    """It has no .gitignore, which the Hub would apply, and nothing of the user's own."""
    disk.check_folder(folder)
    if any(folder.iterdir()):
        raise BreastCADError(f"{folder} is not empty. Give a new folder.")
    # A wheel keeps these beside its weights, as a clone does.
    requirements = (bundle.SHIPPED.parent / "requirements.txt").read_text("utf-8").splitlines()
    gradio = next(re.split("[>=,]+", line)[1] for line in requirements if line.startswith("gradio"))
    with disk.writing(folder):
        ignored = shutil.ignore_patterns(*_LEFT_OUT)
        shutil.copytree(Path(__file__).parent, folder / "breastcad", ignore=ignored)
        for own in (bundle.SHIPPED / name for name in bundle.NAMES):
            target = folder / "weights" / own.name
            target.mkdir(parents=True)
            # By name, as a training run leaves pictures of its patients beside these.
            for file in (own / bundle.CARD, own / bundle.FIGURES, *own.glob("*.safetensors")):
                shutil.copyfile(file, target / file.name)
        shutil.copyfile(bundle.SHIPPED.parent / "LICENSE", folder / "LICENSE")
        texts = {
            "app.py": _APP,
            "README.md": _README.format(
                gradio=f"{gradio}.0", transformer=CHECKPOINTS[SHARED], cnn=CHECKPOINTS[CONVNEXT]
            ),
            "requirements.txt": "\n".join(_requirements(requirements, hardware)) + "\n",
        }
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8", newline="\n")


def push(folder: Path, name: str, hardware: str) -> str:
    """Make the Space if it is not there, and replace its code. Returns its address."""
    from huggingface_hub import HfApi, get_token

    if not get_token():
        raise BreastCADError("Sign in to Hugging Face first: run `hf auth login`, or set HF_TOKEN.")
    hub = HfApi()
    try:
        address = hub.create_repo(
            name,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=_HARDWARE[hardware],  # type: ignore[arg-type]
            exist_ok=True,
        )
        hub.upload_folder(
            repo_id=name,
            repo_type="space",
            folder_path=folder,
            delete_patterns=[f"{each}/*" for each in _FOLDERS],
            commit_message="Update BreastCAD",
        )
    except Exception as error:  # The Hub client's errors share no base class across versions.
        message = f"The Space could not be pushed: {error}"
        if hardware == "cpu":
            message += " A free account can host Gradio only with --hardware zero."
        raise BreastCADError(message) from error
    return str(address)


def _requirements(ours: list[str], hardware: str) -> list[str]:
    """A Space installs nothing else, so the DICOM results' package is added."""
    lines = [*ours, "highdicom>=0.25"]
    if hardware == "cpu":
        return [f"--extra-index-url {CPU_WHEELS}", *lines]
    others = [line for line in lines if not line.startswith("torch>")]
    return [*others, "spaces", "torch>=2.8,<2.12"]  # the releases that ZeroGPU runs
