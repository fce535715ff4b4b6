"""The page's Gradio components, and their events."""
