"""Compiled loops that serve one query each, over the structures of `kernels`.

packing       lay new tables out after a graph's own
joint_cells   read a joint table off a finished run
detours       list the best assignments of a finished run, in order
ancestral     draw variables from their own tables
leaving_out   turn a gradient into the total without each finding
separation    search the arcs for a path that the findings leave open
"""
