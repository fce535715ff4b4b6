"""The panel's HTML controls. static/controls.js sends each one's `data-verb` to actions.py."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import cv2

from breastcad.imaging.scan import Pixels


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    return "".join(f'<p class="{style}">{escape(line)}</p>' for line in lines if line)


def folded(title: str, content: str) -> str:
    return content and f'<details data-name="{title}"><summary>{title}</summary>{content}</details>'


def button(label: str, verb: str, value: str = "") -> str:
    return f'<button type="button" data-verb="{verb}" value="{value}">{escape(label)}</button>'


def menu(label: str, verb: str, options: Mapping[str, str], chosen: str) -> str:
    """`options` maps each value to the words that are shown for it."""
    listed = "".join(
        f'<option value="{escape(value)}">{escape(words)}</option>'
        for value, words in options.items()
    )
    return f"<select {_attributes(label, verb, chosen)}>{listed}</select>"


def field(name: str, verb: str, terms: Sequence[str], value: str, hint: str = "") -> str:
    """One of the report's fields: a menu of the lexicon's terms, or free text if it has none."""
    if terms:
        options = {term: term or "–" for term in ("", *terms, value)}
        control = menu(name, verb, options, value)
    else:
        control = text_box(name, verb, value, hint)
    return f"<label><span>{name.capitalize()}</span>{control}</label>"


def text_box(label: str, verb: str, value: str, hint: str = "", longest: int = 80) -> str:
    attributes = _attributes(label, verb, value)
    return f'<input type="text" maxlength="{longest}" placeholder="{escape(hint)}" {attributes}>'


def opinion_form(stage: str, called: str, categories: Sequence[str], more: str = "") -> str:
    choices = "".join(
        f'<label><input type="radio" name="category" value="{category}">{category}</label>'
        for category in categories
    )
    return (
        f'<form class="own" data-stage="{stage}"><div class="categories" role="radiogroup" '
        f'aria-label="Your {called} BI-RADS category">{choices}</div>{more}'
        f'<span class="small">Your BI-RADS<span class="key">: a key, then Enter</span></span>'
        f"{button(f'Record {called} opinion', 'opinion')}</form>"
    )


def data_uri(encoded: bytes, kind: str) -> str:
    """A picture inside the page: no file is written, and no other user can fetch it."""
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"


def png_uri(pixels: Pixels) -> str:
    """Of grey, RGB or RGBA, without loss."""
    ordered = pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return data_uri(cv2.imencode(".png", ordered)[1].tobytes(), "png")


def thumbnail_uri(grey: Pixels) -> str:
    scale = 160 / max(grey.shape)
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return data_uri(cv2.imencode(".jpg", small)[1].tobytes(), "jpeg")


def _attributes(name: str, verb: str, value: str) -> str:
    name, value = escape(name), escape(value)
    return f'aria-label="{name}" name="{name}" data-verb="{verb}" data-value="{value}"'
