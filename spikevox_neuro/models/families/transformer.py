"""The dense baseline of the language models."""

from typing import TYPE_CHECKING

from spikevox_neuro.models.config import register_family
from spikevox_neuro.models.families.stack import LanguageConfig

if TYPE_CHECKING:
    from spikevox_neuro.models.modules.layers import BlockStack


@register_family
class TransformerConfig(LanguageConfig):
    family = architecture = "dense"
    dense = True

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.transformer import Transformer

        return Transformer(self.vocabulary, self.width, self.layers, self.hidden, self.heads)
