"""Uniform 0/1 matrices and graphs with fixed sums."""
