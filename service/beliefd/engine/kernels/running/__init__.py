"""Takes a plan's steps, from the outermost loop to the innermost.

execution     each step in turn, after `loading` its tables
contraction   one step, tile by tile, as `loops` lays it out; small steps by `vectors` skip that
tiles         one tile's products; `matrix` has the kind that vectorises best
possibility   the same steps on bits, to tell only which cases are possible
"""
