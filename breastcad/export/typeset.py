"""Lines of any script on a PDF canvas. Text is drawn as plain strings, so none of it is markup."""

import functools
import itertools
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

# The PDF standard's own fonts cover Latin only; matplotlib ships one that covers far more.
REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
for _name in (REGULAR, BOLD):
    _file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{_name}.ttf")
    pdfmetrics.registerFont(TTFont(_name, _file))

# Fonts that PDF viewers supply, each with an encoding that tells which characters it has.
_CHINESE = ("STSong-Light", "gbk")
_JAPANESE = ("HeiseiKakuGo-W5", "cp932")
_KOREAN = ("HYGothic-Medium", "cp949")
_MISSING = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Type:
    size: float
    font: str = REGULAR

    @property
    def leading(self) -> float:
        return 1.4 * self.size

    def width(self, line: str) -> float:
        return sum(pdfmetrics.stringWidth(run, font, self.size) for font, run in self.runs(line))

    def wrap(self, paragraph: str, width: float) -> list[str]:
        """Break between words, and inside any word that is too long for a line."""
        lines = [""]
        for word in unicodedata.normalize("NFC", paragraph).split():
            joined = f"{lines[-1]} {word}".lstrip()
            if self.width(joined) <= width:
                lines[-1] = joined
                continue
            lines.append("")
            for character in word:
                if self.width(lines[-1] + character) > width:
                    lines.append("")
                lines[-1] += character
        return [line for line in lines if line]

    def draw(self, canvas: Canvas, x: float, y: float, line: str) -> None:
        text = canvas.beginText(x, y)
        for font, run in self.runs(line):
            text.setFont(font, self.size)
            text.textOut(run)
        canvas.drawText(text)

    def runs(self, line: str) -> list[tuple[str, str]]:
        """The line from left to right, as stretches of text with the font that has them."""
        own = pdfmetrics.getFont(self.font).face.charToGlyph
        # Han characters are drawn differently in each country, and kana or hangul tell which.
        scripts = {unicodedata.name(character, "").partition(" ")[0] for character in line}
        eastern = [_CHINESE, _JAPANESE, _KOREAN]
        if "HANGUL" in scripts:
            eastern.insert(0, _KOREAN)
        if scripts & {"HIRAGANA", "KATAKANA"}:
            eastern.insert(0, _JAPANESE)

        def placed(character: str) -> tuple[str, str]:
            if ord(character) in own:
                return self.font, character
            for font, encoding in eastern:
                if character.encode(encoding, "ignore"):
                    return _registered(font), character
            return self.font, _MISSING

        grouped = itertools.groupby(map(placed, _left_to_right(line)), lambda pair: pair[0])
        return [(font, "".join(character for _, character in run)) for font, run in grouped]


@functools.cache
def _registered(font: str) -> str:
    pdfmetrics.registerFont(UnicodeCIDFont(font))
    return font


def _left_to_right(line: str) -> str:
    """A PDF holds glyphs as they stand on the page: Arabic joined, and it and Hebrew reversed."""
    if not any(unicodedata.bidirectional(character) in ("R", "AL") for character in line):
        return line
    from arabic_reshaper import reshape
    from bidi import get_display

    return str(get_display(reshape(line), base_dir="L"))
