"""From out-of-fold scores to calibration, thresholds, figures and a card."""
