"""All of the study that touches the world. It imports `alhelpers`, and never the reverse.

`corpus` reads, `experts` makes matrices of what was read, and `ranker` keeps what was learnt.
On those stand the `study` with its `report`, and the tools of the `treebanker`.
"""
