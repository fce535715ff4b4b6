"""The parts of a self-contained HTML report."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from breastcad.reading.result import NOTICE

_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em}"
    "table{border-collapse:collapse}img{max-width:100%}"
    "td,th{padding:.25em 1.2em .25em 0;border-bottom:1px solid #ddd;text-align:left}"
    "figure{display:inline-block;vertical-align:top;width:18em;margin:0 1em 1em 0}"
    "figcaption{font-size:13px;overflow-wrap:anywhere}"
)


def page(title: str, parts: Iterable[str]) -> str:
    head = f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title>"
    return "\n".join([f"{head}<style>{_STYLE}</style><h1>{title}</h1><p>{NOTICE}.</p>", *parts])


def tag(name: str, words: object) -> str:
    return f"<{name}>{escape(str(words))}</{name}>"


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object], name: str) -> str:
        return f"<tr>{''.join(tag(name, cell) for cell in cells)}</tr>"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def image(png: bytes, words: str) -> str:
    encoded = base64.b64encode(png).decode()
    return f'<img alt="{escape(words)}" src="data:image/png;base64,{encoded}">'
