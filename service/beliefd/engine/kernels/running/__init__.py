"""Takes a plan's steps, from the outermost loop to the innermost.

execution     each step in turn, after `loading` its tables
contraction   one step, tile by tile; small steps by `vectors` skip that
loops         lays a step out as tiles; `wide` does so for a large one, to suit the packs of `simd`
tiles         one tile's products
possibility   the same steps on bits, to tell only which cases are possible
"""
