"""Small runs of the recipes."""

import json

import pytest

from breastcad.training.cli import main


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("breastcad.evaluation.metrics.RESAMPLES", 50)
        yield


def run(recipe, data, out, *options):
    return main(["run", recipe, "--data", str(data), "--out", str(out), *options])


def settings(*changes):
    return [word for change in changes for word in ("--set", change)]


def stored(out, name="metrics.json"):
    return json.loads((out / name).read_text("utf-8"))
