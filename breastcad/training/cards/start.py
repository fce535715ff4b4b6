"""The bundle that a run continues from, if it has one, and the run's policy for calling cases."""

from dataclasses import replace
from typing import TypeVar

from breastcad.calibration.decisions import Decisions
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles import bundle
from breastcad.models.bundles.card import Card, Member
from breastcad.training.cards.decide import Policy
from breastcad.training.recipe import Run
from breastcad.training.schema import Backbone, CesmRecipe, ModelRecipe, UltrasoundRecipe

AnyModel = TypeVar("AnyModel", bound=ModelRecipe)


def starting_card(run: Run[ModelRecipe]) -> Card | None:
    """None for a run that starts from the pretrained backbones alone."""
    if not (name := run.recipe.start_from):
        return None
    opened = bundle.open_bundle(name, run.environment.weights)
    card = opened.card
    if opened.folder.resolve() == run.out.resolve():
        raise BreastCADError(f"--out is {opened.title}, which the run starts from; choose another.")
    if card.format == 1:
        raise BreastCADError(
            f"{opened.title} is in format 1, and can't be continued. To start from the shipped "
            "bundle, unset BREASTCAD_WEIGHTS."
        )
    return card


def continuing(run: Run[AnyModel]) -> Run[AnyModel]:
    """The run with its starting bundle's encoders and preprocessing, which the heads depend on."""
    if not (card := starting_card(run)):
        return run

    def as_in_a_recipe(member: Member) -> Backbone:
        spec = member.spec
        return Backbone(name=spec.name, size=spec.size, taps=list(spec.taps))

    inherited = {
        "preprocessing": card.preprocessing,
        "backbones": [as_in_a_recipe(member) for member in card.backbones],
        "close_up": as_in_a_recipe(card.close_up) if card.close_up else False,
        "cnn": as_in_a_recipe(card.cnn) if card.cnn else False,
    }
    return replace(run, recipe=run.recipe.model_copy(update=inherited))


def policy_of(run: Run[ModelRecipe]) -> Policy:
    recipe, earlier = run.recipe, starting_card(run)
    start = Decisions.from_dict(earlier.decisions) if earlier and earlier.decisions else None
    policy = Policy(recipe.benign_worth, recipe.deferred_share, start=start)
    if isinstance(recipe, CesmRecipe):
        is_low_energy = recipe.kind == Kind.LOW_ENERGY
        return replace(policy, marked_share=recipe.marked_share, normal_or_tumorous=is_low_energy)
    assert isinstance(recipe, UltrasoundRecipe)
    return replace(
        policy,
        mark_from=recipe.mark_from,
        further_from=recipe.further_from,
        cnn_share=recipe.cnn_share,
        normal_share=recipe.normal_share or None,
    )
