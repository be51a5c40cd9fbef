"""Vectors, hash maps and priority queues for kernels."""
