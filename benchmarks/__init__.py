"""Timings of mcmix beside its peers. They are not part of the package or of the tests."""
