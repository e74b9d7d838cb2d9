"""Estimates, for what is too hard to sum whole: blocked Gibbs sampling in independent runs.

layout        which variables are drawn, and in what order
blocks        chooses blocks that the engine can solve, and redraws them
causes        chooses the moves of the causes of noisy-OR findings
chains        the runs' states, and whose move is next
scouts        weights that take a few runs to rare states
annealing     brings the runs to the findings, and estimates the evidence on the way
tallies       each run's means, by batch
verdicts      tallies the runs' beliefs, and judges what they can be trusted for
estimator     when to stop
information   what next-observation needs
"""
