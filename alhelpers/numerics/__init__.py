"""Arithmetic and arrays that the models share."""
