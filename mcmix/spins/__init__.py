"""The Ising and Potts models: one module for each chain, observables, and perfect sampling."""
