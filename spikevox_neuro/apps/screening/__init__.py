"""Very small voice classifiers and their cross-validation. For research, not diagnosis."""
