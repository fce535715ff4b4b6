"""Read one breast's views, or one ultrasound image, with the model that is chosen for them."""

from collections.abc import Sequence

from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import View
from breastcad.models.bundles.catalogue import model_for
from breastcad.reading.inference.cesm import read_breast
from breastcad.reading.inference.classes import read_classes
from breastcad.reading.inference.loaded import Model, load_any
from breastcad.reading.inference.ultrasound import read_image
from breastcad.reading.result.reading import Reading
from breastcad.reading.sorting.identified import Identified
from breastcad.settings import Settings


def read_group(
    case: str, images: Sequence[Identified], settings: Settings, heatmaps: bool = True
) -> Reading:
    modality = images[0].kind.modality
    try:
        name, kind = model_for({image.kind for image in images}, settings)
        if kind.is_mammogram:
            images = sorted(images, key=lambda i: (i.kind is not kind, i.view is not View.CC))
        model = load_any(name, settings)
        if not isinstance(model, Model):
            return read_classes(case, images, model, settings, heatmaps)
        if modality is Modality.ULTRASOUND:
            (image,) = images
            return read_image(case, image, model, settings, heatmaps)
        return read_breast(case, images, model, settings, heatmaps)
    except RefusedError as error:  # of images or a box that the model does not read
        return Reading.refusal(case, str(error), modality)
