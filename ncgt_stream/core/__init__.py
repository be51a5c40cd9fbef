"""Compiled kernels. They do no I/O and know nodes only by index."""
