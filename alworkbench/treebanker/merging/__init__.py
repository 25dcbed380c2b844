"""Bringing annotations back. `changes` finds what a copy has gained, and `merge` writes it."""
