"""A temporal network, followed slice by slice without unrolling it.

slicing     the network compiled as two slices, and the findings of some series
plans       the kinds of slice, and a plan for each pattern of observed variables
sweeper     a pass over some slices
shortcuts   matrices in place of plans
solver      filtering, smoothing, the best sequence and expected counts
"""
