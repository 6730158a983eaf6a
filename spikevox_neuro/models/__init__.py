"""Model, the families of models, tokenizers, and loading and saving."""
