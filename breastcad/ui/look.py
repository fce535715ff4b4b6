"""The theme, and the styles and scripts under static/."""

from pathlib import Path

import gradio as gr

# System fonts, so that the browser asks no other host for anything.
THEME = gr.themes.Base(
    primary_hue="sky",
    neutral_hue="zinc",
    spacing_size="sm",
    radius_size="sm",
    font=["system-ui", "sans-serif"],
    font_mono=["monospace"],
)


def static(*names: str) -> str:
    folder = Path(__file__).with_name("static")
    return "\n".join((folder / name).read_text("utf-8") for name in names)
