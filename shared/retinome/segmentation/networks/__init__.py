"""Network architectures in PyTorch, and their execution on a CPU without it.

Submodule attribute names, and the constructor arguments of the top-level networks, are stored in
the weights files. Renaming one changes the weights' hashes, and then every classifier abstains.
After changing a forward pass, run `python -m scripts.trace_networks`.
"""
