"""The wav2vec 2.0 front end. Nothing else in the analysis depends on this model."""
