"""Follows a temporal network through a series, from the outermost loop to the innermost.

sweeping   each slice in turn, forwards or backwards
planned    a slice by its plan
matrices   a stretch of slices, by the matrices that their plans gave
messages   what passes from slice to slice, and the records that these kernels share
"""
