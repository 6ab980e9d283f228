"""Training and evaluation of the networks, and the build of the bundled classifiers."""
