"""PyTorch modules with snnTorch's neurons, read by recording what they do on an example.

`torch.fx` cannot follow a loop over `x.size(0)`, and `torch.export` dissolves the neurons into
arithmetic. A recording of the real calls has neither limit.
"""
