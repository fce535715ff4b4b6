"""One action, with the examination and the case that it was done on.

Each action names its examination, its case and its finding, and says what the outcome is to be
rather than what to toggle. So one that comes late, or twice, can't land anywhere else.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from breastcad.cases import changes
from breastcad.errors import RefusedError
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.work import Author, Entry, Judgements
from breastcad.reading.result.reading import Picture
from breastcad.ui.state import loading
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import OpenList

Action = Mapping[str, Any]  # as the scripts under static/ send it
IMAGE_GONE = "That image is no longer in this examination, so nothing was changed."
_LONGEST_LINE = 200  # characters


@dataclass
class ActionContext:
    tab: OpenList
    own: OpenExamination
    action: Action

    @property
    def by(self) -> Author:
        return self.tab.reader.author

    @property
    def value(self) -> str:
        return str(self.action.get("value") or "").encode(errors="replace").decode()

    @property
    def file(self) -> str:
        """The image that the action names, or else its case's first."""
        return self.file_at(self.action.get("picture") or self.action["case"])

    def file_at(self, position: object) -> str:
        if (name := self.own.file_at(position)) is None:
            raise RefusedError(IMAGE_GONE)
        return name

    @property
    def case(self) -> OpenCase:
        if (case := self.own.case_with(self.file)) is None:
            raise RefusedError(IMAGE_GONE)
        return case

    @property
    def breast(self) -> Breast:
        if (breast := self.case.breast) is None:
            raise RefusedError("That image has not been read, so nothing was changed.")
        return breast

    def pictured(self) -> tuple[OpenCase, Picture]:
        """The case, and the picture that bears the image's marks. They leave memory in a pause."""
        loading.load(self.tab, [self.case])
        case = OpenCase(self.own, self.case.evidence, self.case.worked)
        file = case.worked.marked_image(self.file)
        picture = next((each for each in case.reading.pictures if each.scan.name == file), None)
        if picture is None:
            raise RefusedError(case.loaded.problem if case.loaded else IMAGE_GONE)
        return case, picture

    def lesion(self, key: str = "") -> Lesion:
        key = key or self.action["finding"]
        if (found := next((x for x in self.own.saved.call.lesions if x.key == key), None)) is None:
            raise RefusedError(
                "That finding has just been split or joined, so nothing was changed."
            )
        return found

    def number(self, name: str) -> float:
        try:
            return float(str(self.action[name]).lower().removesuffix("mm").replace(",", "."))
        except ValueError:
            raise RefusedError(f"'{self.action[name]}' is not a number.") from None

    def record(self, *entries: Entry, judgements: Judgements | None = None) -> None:
        changes.record(self.tab.store, self.own.saved, self.by, *entries, judgements=judgements)

    def show(self, file: str) -> None:
        self.tab.go_to(self.own.id_of(file))

    def reply(self, words: str) -> None:
        self.tab.screen.reply = words


Verbs = dict[str, Callable[[ActionContext], None]]


def one_line(typed: str) -> str:
    """A name or a term. One that is too long is refused, and never cut."""
    line = " ".join(typed.split())
    if len(line) > _LONGEST_LINE:
        raise RefusedError(f"That is over {_LONGEST_LINE} characters long, so it was not saved.")
    return line
