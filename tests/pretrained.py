"""Random models in Hugging Face's format."""

import torch
from support import SENTENCES

from spikevox_neuro.models.tokenizer import Tokenizer


def save_rwkv(folder, shard="1GB", dtype=torch.float32, **settings):
    """An RWKV-4 of 8 layers with a tokenizer. No weight keeps a value that could hide a mistake."""
    from transformers import RwkvConfig, RwkvForCausalLM

    torch.manual_seed(0)
    config = RwkvConfig(vocab_size=300, hidden_size=32, num_hidden_layers=8, **settings)
    model = RwkvForCausalLM(config)
    for weight in model.parameters():
        weight.data += (0.1 if weight.ndim != 2 else 0.02) * torch.randn_like(weight)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    tokenizer = Tokenizer.train(SENTENCES.read_text(encoding="utf-8").splitlines(), 300)
    (folder / "tokenizer.json").write_text(tokenizer.definition, encoding="utf-8")
    return model
