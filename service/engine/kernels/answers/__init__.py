"""Reads what was asked off a finished run.

reading       totals, marginals and derivatives
joint_cells   a joint table
tracing       walk the steps backwards, for samples and the best assignment
detours       the next best assignments, in order
slopes        turn gradients into sensitivities
leaving_out   turn a gradient into the total without each finding
"""
