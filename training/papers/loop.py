"""The one training loop, on Accelerate: a recipe runs on a CPU, a GPU or several machines."""

import copy
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, WeightedRandomSampler
from tqdm import tqdm

from breastcad.errors import MissingExtraError
from breastcad.evaluation.metrics import auc
from breastcad.models.backbones import best_device
from training.papers.inputs import Cases
from training.recipe import Run

try:
    from accelerate import Accelerator, DistributedDataParallelKwargs
except ModuleNotFoundError as error:
    raise MissingExtraError("accelerate", "training") from error

History = list[dict[str, float]]


def accelerator() -> Accelerator:
    # `cpu` lets several CPU processes join up. A network may hold layers that it never uses.
    handler = DistributedDataParallelKwargs(find_unused_parameters=True)
    return Accelerator(cpu=best_device().type == "cpu", kwargs_handlers=[handler])


def fit(run: Run, job: str, model: nn.Module, training: Cases, validation: Cases) -> History:
    """Leave the model at its best epoch on the validation cases. A killed run resumes by epoch."""
    settings, team = run["loop"], accelerator()
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    model.to(team.device)
    method = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[settings["optimiser"]]
    optimiser = method(
        trainable, settings["learning_rate"], weight_decay=settings["weight_decay"], fused=True
    )
    path = _checkpoint_path(run, job, training)
    state: dict[str, Any] = {"history": [], "best": None, "finished": False}
    if path.exists():
        state = torch.load(path, "cpu", weights_only=True)
        if not state["finished"]:
            model.load_state_dict(state["model"])
            optimiser.load_state_dict(state["optimiser"])
            team.print(f"{job}: resuming after epoch {len(state['history'])}")

    order = torch.Generator()
    loader, weights = _loader(settings, training, order, team.num_processes)
    shared, stepper, loader = team.prepare(model, optimiser, loader)
    weights = None if weights is None else weights.to(team.device)
    history, saved = state["history"], time.monotonic()
    epochs = range(len(history), 0 if state["finished"] else settings["epochs"])
    for epoch in tqdm(epochs, job, disable=not team.is_main_process, mininterval=2):
        # Seeding by epoch is what makes a resumed run the same as an unbroken one.
        order.manual_seed(run["seed"] + epoch)
        torch.manual_seed(run["seed"] + 1000 * epoch + team.process_index)
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(settings, epoch)
        shared.train()
        losses = []
        for inputs, present, labels in loader:
            loss = F.cross_entropy(shared(inputs, present), labels, weights)
            stepper.zero_grad()
            team.backward(loss)
            stepper.step()
            losses.append(loss.item())
        measured = torch.tensor(
            [np.mean(losses), *_validate(model, validation, settings["stop_on"])]
        )
        # Every process must see the same figures, or they would stop at different epochs.
        agreed = team.reduce(measured.float().to(team.device), "mean").tolist()
        history.append(
            dict(zip(("training loss", "validation loss", "score"), agreed, strict=True))
        )
        best = int(np.argmax([entry["score"] for entry in history]))
        if best == epoch:
            state["best"] = copy.deepcopy(model.state_dict())
        finished = epoch - best >= settings["patience"] or epoch + 1 == settings["epochs"]
        if team.is_main_process and (
            finished or time.monotonic() - saved >= settings["checkpoint_seconds"]
        ):
            live = (
                {}
                if finished
                else {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            )
            torch.save(
                {"history": history, "best": state["best"], "finished": finished, **live},
                path.with_suffix(".partial"),
            )
            path.with_suffix(".partial").replace(path)
            saved = time.monotonic()
        if finished:
            break
    team.wait_for_everyone()
    team.free_memory()
    model.load_state_dict(state["best"])
    model.eval()
    return history


def batches(cases: Cases, module: nn.Module) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    device = next(module.parameters()).device
    for inputs, present, _ in DataLoader(cases, 16 if cases.inputs.ndim == 4 else 512):
        yield inputs.to(device), present.to(device)


@torch.no_grad()
def logits_of(model: nn.Module, cases: Cases) -> torch.Tensor:
    return torch.cat([model.eval()(*batch).cpu() for batch in batches(cases, model)])


def _validate(model: nn.Module, cases: Cases, stop_on: str) -> tuple[float, float]:
    logits = logits_of(model, cases)
    loss = F.cross_entropy(logits, cases.labels).item()
    area = (
        auc(cases.labels.numpy(), logits.softmax(1)[:, -1].numpy()) if stop_on == "auc" else np.nan
    )
    return loss, area if np.isfinite(area) else -loss


def _loader(
    settings: dict[str, Any], cases: Cases, order: torch.Generator, processes: int
) -> tuple[DataLoader, torch.Tensor | None]:
    """The batches, and the loss's class weights. The recipe's batch is shared among processes."""
    size = max(2, min(settings["batch"], len(cases)) // processes)
    if not settings["balance"]:
        sampler = RandomSampler(cases, generator=order)
        return DataLoader(cases, size, sampler=sampler, drop_last=True), None
    counts = cases.labels.bincount().clamp(min=1)
    weights = len(cases) / (len(counts) * counts)
    drawn = WeightedRandomSampler(weights[cases.labels].tolist(), len(cases), generator=order)
    return DataLoader(cases, size, sampler=drawn, drop_last=True), weights


def _learning_rate(settings: dict[str, Any], epoch: int) -> float:
    """Constant, or as torch's CosineAnnealingLR, which climbs again past its period."""
    if "cosine_epochs" not in settings:
        return settings["learning_rate"]
    top, floor = settings["learning_rate"], settings["cosine_floor"]
    return float(
        floor + (top - floor) * (1 + np.cos(np.pi * epoch / settings["cosine_epochs"])) / 2
    )


def _checkpoint_path(run: Run, job: str, training: Cases) -> Path:
    """Named by the settings and the data, so that a changed run never resumes from an old one."""
    key = hashlib.sha1(repr((job, run.settings, training.labels.tolist())).encode())
    key.update(training.inputs.numpy().tobytes())
    (run.out / "checkpoints").mkdir(parents=True, exist_ok=True)
    return run.out / "checkpoints" / f"{key.hexdigest()[:16]}.pt"
