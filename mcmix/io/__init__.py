"""Readers, writers, reports and plots."""
