"""The Gradio app: layout and wiring only."""
