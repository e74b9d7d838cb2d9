"""A temporal network, followed slice by slice without unrolling it.

slicing   the network compiled as two slices, and the findings of some series
plans     a plan for each pattern of observed variables
solver    filtering, smoothing, the best sequence and expected counts
"""
