"""Measures of a model on labelled cases, shared by training and a site's audit."""
