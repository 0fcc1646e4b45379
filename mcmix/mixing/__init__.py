"""How fast chains mix: exact transition matrices, couplings, estimates, and the theorems."""
