"""A paper's model, loaded from its bundle."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from breastcad.calibration.dropout import sampling
from breastcad.calibration.logistic import Logistic, Numbers, logit
from breastcad.errors import BreastCADError, ModelError, is_out_of_memory
from breastcad.imaging.scan import Floats
from breastcad.models.bundles.bundle import Bundle
from breastcad.models.bundles.card import ClassifierCard, PaperMember
from breastcad.models.bundles.weights import read_tensors
from breastcad.models.papers.encoders import Encoder, Encoders
from breastcad.models.papers.gradcam import grad_cam
from breastcad.models.papers.heads import Network, Transformer, head_named
from breastcad.settings import Settings

HEAD, BIRADS_HEAD, MEAN_EMBEDDING = "head.", "birads.", "mean_embedding"


@dataclass(frozen=True, eq=False)
class Embedded:
    """One case. A missing view is a black picture, as the CESM paper has it."""

    views: torch.Tensor  # (views, side, side), from 0 to 1
    present: torch.Tensor
    embeddings: torch.Tensor  # (views, every member's features)


@dataclass(frozen=True, eq=False)
class Classifier:
    bundle: Bundle
    card: ClassifierCard
    encoders: Encoders
    head: nn.Module
    birads_head: nn.Module | None
    mean_embedding: torch.Tensor  # over its training images

    @classmethod
    def load(cls, opened: Bundle, settings: Settings) -> "Classifier":
        card, tensors = opened.card.classifier, read_tensors(opened)
        assert card is not None
        encoders = Encoders([_encoder(opened, member, settings) for member in card.members])
        try:
            head = _head(head_named(card.head, encoders.widths, card.width), HEAD, tensors)
            birads = None
            if card.birads:
                birads = head_named("dense", encoders.widths, len(card.birads))
                birads = _head(birads, BIRADS_HEAD, tensors)
            return cls(opened, card, encoders.eval(), head, birads, tensors[MEAN_EMBEDDING])
        except (RuntimeError, KeyError) as error:
            raise ModelError(f"The weights of {opened.title} don't match its card.") from error

    @torch.no_grad()
    def embed(self, views: torch.Tensor, present: torch.Tensor) -> Embedded:
        return Embedded(views, present, self.encoders(views[None])[0])

    def probabilities(self, case: Embedded) -> tuple[Numbers, Numbers]:
        """Each class's, calibrated as the paper does; and (passes, classes) of the same."""
        passes = mc_passes(self.head, case.embeddings[None], case.present[None], self.card.passes)
        if not np.isfinite(passes).all():
            raise ModelError(f"The model {self.bundle.title} is damaged: it gives no number.")
        line = Logistic(**self.card.calibration) if self.card.calibration else None
        return calibrated(passes[:, 0].mean(0), line), calibrated(passes[:, 0], line)

    def predicted(self, probabilities: Numbers) -> int:
        """The likeliest class, unless the card gives the second of two a threshold."""
        if self.card.threshold is None:
            return int(probabilities.argmax())
        return int(probabilities[1] >= self.card.threshold)

    def birads(self, case: Embedded) -> dict[str, float]:
        if self.birads_head is None:
            return {}
        passes = mc_passes(self.birads_head, case.embeddings[None], case.present[None], 0)
        return dict(zip(self.card.birads, passes[0, 0].round(4).tolist(), strict=True))

    def heat(self, case: Embedded, label: int) -> dict[str, Floats]:
        """By member, Grad-CAM of that class on each view."""
        network = Network(self.encoders, self.head)
        maps = {
            member.network: grad_cam(network, n, case.views, case.embeddings, case.present, label)
            for n, member in enumerate(self.card.members)
        }
        return {name: heat for name, heat in maps.items() if heat is not None}

    def with_one_member(self, case: Embedded, member: int) -> Embedded:
        """Every other member sees only its average training image."""
        widths = self.encoders.widths
        own = torch.repeat_interleave(torch.arange(len(widths)), torch.tensor(widths)) == member
        return Embedded(case.views, case.present, case.embeddings.where(own, self.mean_embedding))

    @torch.no_grad()
    def attention(self, case: Embedded) -> Floats | None:
        if not isinstance(self.head, Transformer):
            return None
        return self.head.attention(case.embeddings[None])[0].numpy()


@torch.no_grad()
def mc_passes(
    head: nn.Module, embeddings: torch.Tensor, present: torch.Tensor, passes: int
) -> Numbers:
    """Probabilities as (passes, cases, classes). With no passes there is one, without dropout."""
    if not passes:
        return head(embeddings, present)[None].softmax(2).double().cpu().numpy()
    with sampling():  # the backbones hold no dropout, so only the head is repeated
        logits = torch.stack([head(embeddings, present) for _ in range(passes)])
    return logits.softmax(2).double().cpu().numpy()


def calibrated(probabilities: Numbers, line: Logistic | None) -> Numbers:
    """`line` is a logistic fit for the second of two classes, which lie along the last axis."""
    if line is None:
        return probabilities
    second = line({"logit": logit(probabilities[..., 1])})
    return np.stack([1 - second, second], -1)


def _encoder(opened: Bundle, member: PaperMember, settings: Settings) -> Encoder:
    try:
        encoder = Encoder(member.network, member.size, member.tune, folder=settings.backbones)
    except BreastCADError:
        raise
    except Exception as error:  # timm, transformers and the Hub client each raise their own
        if is_out_of_memory(error):
            raise MemoryError from error
        raise ModelError(
            f"The backbone {member.network} of {opened.title} could not be downloaded or built.",
            f"It needs the network at its first use ({type(error).__name__}).",
        ) from error
    if encoder.frozen_checksum() != member.frozen_sha256:
        raise ModelError(f"The backbone {member.network} is not the one that {opened.title} had.")
    tuned = read_tensors(opened, member.file, member.sha256) if member.file else {}
    if tuned.keys() != encoder.tuned_state().keys():
        raise ModelError(f"The weights of {opened.title} don't match its card.")
    encoder.network.load_state_dict(tuned, strict=False)
    return encoder.requires_grad_(False)


def _head(head: nn.Module, prefix: str, tensors: Mapping[str, torch.Tensor]) -> nn.Module:
    own = {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}
    head.load_state_dict(own)
    return head.eval().requires_grad_(False)
