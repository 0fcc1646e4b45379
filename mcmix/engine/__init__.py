"""Seeded tasks on threads or a cluster, in chunks, with checkpoints. It knows no model."""
