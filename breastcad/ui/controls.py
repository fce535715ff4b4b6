"""The panel's HTML controls. static/panel.js sends each one's `data-verb` to actions.py."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape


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
        attributes = _attributes(name, verb, value)
        control = f'<input type="text" maxlength="80" placeholder="{escape(hint)}" {attributes}>'
    return f"<label><span>{name.capitalize()}</span>{control}</label>"


def _attributes(name: str, verb: str, value: str) -> str:
    return f'aria-label="{name}" name="{name}" data-verb="{verb}" data-value="{escape(value)}"'
