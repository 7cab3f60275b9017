"""Perturbations of a model's frames and of a stream. Only gradient attacks load PyTorch."""
