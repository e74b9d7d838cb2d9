"""The compiled core, in the order a query meets it.

structures   the records that kernels pass to each other; `jit` says how kernels are compiled
graphs/      build a graph and its findings, and what can be answered from a graph with no plan
planning/    from a graph and a case to steps whose cost is known
running/     take the steps
answers/     read what was asked off a finished run
sampling/    the moves behind an estimate
cases        planning, running and reading for many cases in one call
decisions    the same for a stage of an influence diagram
series/      the slices of a temporal network, one after another
"""
