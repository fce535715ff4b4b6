"""Read a test breast as the app does, into a row for the breast and one for each candidate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from breastcad.explainability.evidence import deletion_check
from breastcad.imaging.scan import View
from breastcad.models import scoring
from breastcad.models.ensemble import Ensemble
from breastcad.models.neighbours import lesion_key
from breastcad.reading.inference.pairing import place
from breastcad.training.datasets.cesm import Breast
from breastcad.training.features import Item
from breastcad.training.fitting import folds
from breastcad.training.fitting.fit_judges import examine_breasts

Row = dict[str, Any]


def breast_rows(
    ensemble: Ensemble, breast: Breast, items: Mapping[View, Item]
) -> tuple[Row, list[Row], torch.Tensor]:
    """The breast's row, its candidates', and its key for finding similar cases."""
    (views,) = examine_breasts(ensemble, [items])
    first = next(iter(breast.views.values()))
    row: Row = {"source": first.source, "name": first.name, "group": breast.group}
    row |= {
        "label": breast.label,
        "scored": first.scored,
        "views": len(views),
        "birads": breast.category or None,
    }
    row |= {key: first.facts.get(key) for key in ("scanner", "type")}
    row |= scoring.means(scoring.score_breast(ensemble.heads, views)[0])
    vector = torch.stack([examined.vector for examined in views.values()]).mean(0)
    for name, term in scoring.describe(ensemble.heads, vector).items():
        row |= {f"suggested {name}": term, f"given {name}": breast.fact(name)}
    found, shares = [], []
    for view, examined in views.items():
        item, regions = items[view], examined.located.candidates
        mask = item.sample.mask(item.shape) if item.label == "malignant" else None
        for region in regions:
            placed = place(view, region, item.square, item.framing)
            own: Row = {"name": first.name, "score": region.score, "top": region is regions[0]}
            own |= vars(placed) | {"hit": np.nan, "lesion_share": np.nan}
            if mask is not None and item.mask is not None:
                own["hit"] = float(folds.is_hit(region, item, mask))
                own["lesion_share"] = (item.mask > 127).mean() / (item.square > 0).mean()
                if region is regions[0]:
                    shares.append(own["lesion_share"])
                    own |= folds.heatmap_checks(ensemble.heads, examined.located, item)
                if region is regions[0] and own["hit"]:
                    alone = ensemble.examine_mark(examined.located, region)
                    own |= deletion_check(ensemble.heads, alone)
            found.append(own)
    row["lesion_share"] = np.mean(shares) if shares else np.nan
    return row, found, lesion_key(vector, ensemble.architecture)
