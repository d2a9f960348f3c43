"""Two experiments on whether training through the layers helps. See docs/experiments.md."""
