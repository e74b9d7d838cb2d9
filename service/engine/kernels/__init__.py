"""The compiled core, in the order a query meets it.

narrowing     keep the ancestors of what is asked and observed; drop states that zeros rule out
ordering      choose the order in which to eliminate variables
upward        turn that order into steps, each of which multiplies two tensors and sums
downward      add the steps that carry each marginal or derivative back down
packing       let tensors reuse each other's room in the workspace
sharing       give a plan a lane for each of many cases, where that pays
execution     run the steps, each through `loading` and `contraction`
reading       take totals, marginals and derivatives from the result
cases         all of the above for many cases in one call
tracing       walk finished steps backwards, for samples and best assignments
forward       draw variables from their own tables
slopes        turn gradients into sensitivities
"""
