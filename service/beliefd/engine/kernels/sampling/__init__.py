"""The moves of the Markov chains behind an estimate. Each array has a column for each run.

sweeps   redraw one variable at a time, with the links of noisy gates summed out
causes   do so far more cheaply for the causes of noisy-OR findings, and swap them
blocks   redraw many at once, by a plan with a lane for each run
"""
