"""How many independent draws a trace is worth, and whether its chains agree."""
