"""Very small classifiers of voices, and honest tests of them. For research, not diagnosis."""
