"""The public functions: read, build the chain, run, summarise."""
