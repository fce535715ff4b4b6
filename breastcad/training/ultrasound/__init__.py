"""The default ultrasound model."""
