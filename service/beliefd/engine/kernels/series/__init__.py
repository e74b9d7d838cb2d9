"""Follows a temporal network through a series, from the outermost loop to the innermost.

sweeping   each slice in turn, forwards or backwards
planned    a slice by its plan
matrices   a slice of a kind that comes often, by the matrix that its plan gave
messages   what passes from slice to slice, and the records that these kernels share
"""
