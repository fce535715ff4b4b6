"""An examination: the models' readings of one visit, with the reader's work laid over them."""
