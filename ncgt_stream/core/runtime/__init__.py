"""Numba glue and memory: the structs that kernels share with Python, and how kernels are compiled."""
