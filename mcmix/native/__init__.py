"""Compilation, random numbers, bit operations and vectors: what every kernel is built from."""
