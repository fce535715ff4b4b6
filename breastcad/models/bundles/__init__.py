"""Trained models on disk: their cards, their weights, and which one reads what.

- Format 4 has one set of heads, any outliner, adapters, landmarks and CNN judge, and their SHA-256.
  A paper's model has a `classifier` in its card, and a tuned-N.safetensors for each tuned backbone.
- Format 3 has no CNN, a straight calibration, the first edition of the rules, and the localiser's
  outlines.
- Format 2 has no outliner, and every score that a judge can give.
- Format 1 has each fold's heads, and no adapters or checksum. Its ultrasound judge never saw a
  false mark, so it scores only the most conspicuous candidate.

A bundle is refused if its card names a backbone revision or a preprocessing that this release can't
give it, or if it or a backbone fails its checksum.
"""
