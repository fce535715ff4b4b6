"""What a recipe of each task may hold. The shipped recipes say what each setting means."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from breastcad.errors import BreastCADError, faults_of
from breastcad.models.bundles.card import Example, Figure
from breastcad.models.encoders.specs import BackboneSpec
from breastcad.models.scores import SCORES

Share = Annotated[float, Field(ge=0, le=1)]
Folds = Annotated[int, Field(ge=2)]
Depth = Annotated[int, Field(ge=-1)]
_NOT_LEARNT = "changes no weights"  # marks a setting that a checkpoint outlives


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)  # a misspelt setting is never ignored


class Loop(_Table):
    optimiser: Literal["adam", "adamw"]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    batch: PositiveInt
    epochs: PositiveInt
    checkpoint_seconds: NonNegativeFloat
    warm_up: Annotated[float, Field(gt=0, le=1)] | None = None
    cosine_epochs: PositiveInt | None = None
    cosine_floor: NonNegativeFloat = 0
    clip: PositiveFloat | None = None


class DrawnLoop(Loop):
    draws: PositiveInt  # the rows in an epoch
    workers: NonNegativeInt = 0


class PaperLoop(Loop):
    patience: PositiveInt
    stop_on: Literal["auc", "loss"]
    balance: bool
    draws: PositiveInt | None = None  # in a balanced epoch; by default, as many as there are cases


class Tuning(DrawnLoop):
    epochs: NonNegativeInt
    blocks: NonNegativeInt
    rank: PositiveInt
    drop_path: Share
    augmentation_strength: NonNegativeFloat
    caliper_pairs: NonNegativeInt
    consistency_weight: NonNegativeFloat


class LocaliserTuning(Tuning):
    epochs: PositiveInt
    lesion_share: Share | Literal[False]
    cancer_emphasis: PositiveFloat
    restyled_share: Share


class OutlinerLoop(DrawnLoop):
    width: Annotated[int, Field(gt=0, multiple_of=16)]


class Backbone(_Table):
    name: str
    size: PositiveInt
    taps: list[NonNegativeInt] = []
    pooled: bool = False

    @property
    def spec(self) -> BackboneSpec:
        return BackboneSpec.from_dict(self.model_dump())


class _CardText(_Table):
    origin: str = ""
    intended_use: str
    known_failures: list[str]
    figures: dict[str, Figure] = {}


class _Copies(_Table):
    altered: NonNegativeInt
    altered_normal: NonNegativeInt = 0
    unaltered_sets: list[str] = []
    lesion_free: bool = False
    measured_share: Share = 0
    measured_sets: list[str] = []
    drawn_share: Share = 0


class Recipe(_Table):
    description: Annotated[str, _NOT_LEARNT] = ""
    task: str
    seed: NonNegativeInt
    groups_each: NonNegativeInt = 0
    bundle: str = ""
    card: Annotated[_CardText, _NOT_LEARNT]

    @property
    def learnt(self) -> str:
        """Every setting that can change the weights. A checkpoint is named by this."""
        fields = type(self).model_fields.items()
        return self.model_dump_json(exclude={k for k, x in fields if _NOT_LEARNT in x.metadata})


class BundleRecipe(Recipe):
    folds: Folds
    backbones: Annotated[list[Backbone], Field(min_length=1)]
    ridge: PositiveFloat
    examples: Annotated[list[Example], _NOT_LEARNT]


class GuardRecipe(BundleRecipe):
    rare_ridge: PositiveFloat
    prototypes: PositiveInt
    usual_share: Share
    foreign_factor: PositiveFloat
    shapeless_share: Share
    clear_of_other_organ_share: Share
    not_other_organ_share: Share
    clear_of_defect_share: Share
    not_defective_share: Share
    defects_each: PositiveInt
    defect_steps: PositiveInt
    other_organ_copies: NonNegativeInt
    altered_share: Share
    photographed_share: Share
    versions_each: PositiveInt


class ModelRecipe(BundleRecipe):
    judges: Literal["findings", "views"]
    descriptor_ridge: PositiveFloat = 1
    jobs: Annotated[PositiveInt, _NOT_LEARNT]
    precision: Literal["float32", "bfloat16"]
    preprocessing: str
    close_up: Backbone | Literal[False]
    cnn: Backbone | Literal[False] = False
    width: PositiveInt
    benign_worth: Annotated[Share, _NOT_LEARNT]
    deferred_share: Annotated[Share, _NOT_LEARNT]
    copies: _Copies
    localiser: LocaliserTuning
    tuning: Tuning
    start_from: str = ""


class UltrasoundRecipe(ModelRecipe):
    judges: Literal["findings"]
    tested_folds: Annotated[Folds, _NOT_LEARNT]
    outliner: OutlinerLoop
    scores: list[Annotated[str, Field(pattern=f"^({'|'.join(SCORES)})$")]]
    landmarks: NonNegativeInt = 0
    consistency_weight: NonNegativeFloat
    normal_share: Annotated[float, Field(ge=0, lt=1), _NOT_LEARNT]
    mark_from: Annotated[Share, _NOT_LEARNT]
    further_from: Annotated[Share, _NOT_LEARNT]
    cnn_share: Annotated[Share, _NOT_LEARNT]
    descriptors: list[str]
    leave_out: Annotated[list[str], _NOT_LEARNT]
    held_out: list[str]
    caliper_free_sets: Annotated[list[str], _NOT_LEARNT] = []


class CesmRecipe(ModelRecipe):
    judges: Literal["views"]
    cnn: Literal[False] = False
    kind: Literal["recombined", "low-energy"]
    fusion_epochs: NonNegativeInt
    marked_share: Annotated[Share, _NOT_LEARNT]


class PaperModel(_Table):
    backbones: Annotated[list[str], Field(min_length=1)]
    head: str = ""
    size: PositiveInt = 0  # this and `tune` are the recipe's, unless they are given
    tune: Depth | dict[str, Depth] = 0
    passes: NonNegativeInt = 0
    calibrate: bool = False
    pooled: list[PositiveInt] = []
    rank: NonNegativeInt = 0

    @property
    def is_variant(self) -> bool:
        """Such a model reads only cached features, so it has no Grad-CAM and no bundle."""
        return bool(self.pooled or self.rank)


class PaperRecipe(Recipe):
    size: PositiveInt
    tune: Depth | dict[str, Depth]
    cache: bool | Literal["frozen layers"]
    precision: Literal["float32", "bfloat16"] = "float32"  # in which features are cached
    main: str
    only: Annotated[list[str], _NOT_LEARNT]
    networks: dict[str, str]
    models: dict[str, PaperModel]
    loop: PaperLoop


class CesmPaperRecipe(PaperRecipe):
    kind: Literal["recombined", "low-energy"]
    folds: Folds
    folds_to_run: PositiveInt
    width: PositiveInt
    set: Literal["CDD-CESM", "DMID"]


class Experiment(_Table):
    set: str
    target: Literal["label", "benign or malignant", "birads"]
    folds: PositiveInt
    leaky: bool = False
    stops_on_test: bool = False
    analyse: bool = False
    also_test: list[str] = []


class _Served(_Table):
    classes: str
    birads: str


class UltrasoundPaperRecipe(PaperRecipe):
    served: Annotated[_Served, _NOT_LEARNT]
    copies: dict[str, NonNegativeInt]
    run: Annotated[list[str], _NOT_LEARNT]
    paired: Annotated[list[Annotated[list[str], Field(min_length=2, max_length=2)]], _NOT_LEARNT]
    experiments: dict[str, Experiment]


class _Task(NamedTuple):
    schema: type[Recipe]
    module: str  # has a `train(run)`. It is imported on demand, as torch is slow to load.


TASKS = {
    "ultrasound": _Task(UltrasoundRecipe, "breastcad.training.ultrasound.train"),
    "cesm": _Task(CesmRecipe, "breastcad.training.cesm.train"),
    "guard": _Task(GuardRecipe, "breastcad.training.guard.train"),
    "cesm-paper": _Task(CesmPaperRecipe, "breastcad.training.papers.cesm"),
    "ultrasound-paper": _Task(UltrasoundPaperRecipe, "breastcad.training.papers.ultrasound"),
}


def as_recipe(name: str, settings: dict[str, Any]) -> Recipe:
    if (task := TASKS.get(str(settings.get("task")))) is None:
        raise BreastCADError(f"The recipe {name} needs a task, from {', '.join(TASKS)}.")
    schema = task.schema
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        faults = faults_of(error).replace("Extra inputs are not permitted", "no such setting")
        raise BreastCADError(
            f"The recipe {name} can't be run: {faults}. It has {', '.join(schema.model_fields)}."
        ) from error
