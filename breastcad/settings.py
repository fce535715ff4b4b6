"""Everything that can be set from outside. It is read once, at the way in, and passed down."""

import os
import re
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from breastcad.errors import BreastCADError, faults_of

_BREAST_IMAGES = (
    "https://www.cancerimagingarchive.net/wp-content/uploads/"
    "BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip"
)


class Settings(BaseModel):
    """A field's variable is BREASTCAD_ and its name, unless it says otherwise.

    docs/install.md describes each.
    """

    model_config = ConfigDict(
        frozen=True, populate_by_name=True, alias_generator=lambda name: f"BREASTCAD_{name.upper()}"
    )

    weights: tuple[Path, ...] = ()
    model: tuple[str, ...] = ()  # names or folders; a modality that has none gets its default
    backbones: Path | None = None
    calibration: Path | None = None
    data: Path | None = None
    cache: Path = Path("~/.cache/breastcad").expanduser()
    store: Path = Path(platformdirs.user_data_dir("breastcad", appauthor=False))
    device: str = "auto"
    lettering: bool = True
    keep_minutes: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 60
    user: str = "breastcad"
    password: str | None = Field(default=None, repr=False)
    allow_no_password: bool = False
    examples_url: str = _BREAST_IMAGES
    host: str = Field(default="127.0.0.1", alias="GRADIO_SERVER_NAME")
    temporary: Path | None = Field(default=None, alias="GRADIO_TEMP_DIR")
    space: str | None = Field(default=None, alias="SPACE_ID")  # a Hugging Face Space sets these two
    zero_gpu: bool = Field(default=False, alias="SPACES_ZERO_GPU")

    @classmethod
    def from_environment(cls) -> "Settings":
        """A variable that is empty counts as not set."""
        names = (str(field.alias) for field in cls.model_fields.values())
        try:
            return cls.model_validate({n: os.environ[n] for n in names if os.environ.get(n)})
        except ValidationError as error:
            raise BreastCADError(f"A setting can't be used: {faults_of(error)}.") from error

    def with_models(self, *given: str | os.PathLike[str] | None) -> "Settings":
        """Those that are given come before any that were chosen already."""
        own = tuple(os.fspath(each) for each in given if each)
        return self.model_copy(update={"model": (*own, *self.model)})

    @field_validator("device")
    @classmethod
    def _known_device(cls, given: str) -> str:
        device = given.strip().lower()
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d)?", device):
            raise ValueError("give auto, cpu, cuda, cuda:N or mps")
        return device

    @field_validator("weights", "model", mode="before")
    @classmethod
    def _several_as_in_path(cls, given: object) -> object:
        return tuple(filter(None, given.split(os.pathsep))) if isinstance(given, str) else given
