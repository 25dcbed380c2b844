"""A corpus becomes matrices: one for each expert, as `alhelpers.models.Matrix` has it.

`extraction` settles whether it holds lists, forests or a table, and nothing above asks again.
"""
