"""From a graph and a case to a plan, in this order. `plans` goes from ordering to packing.

narrowing   keep the ancestors of what is asked and observed; of those, only the `live_states`
ordering    choose the order in which to eliminate variables, on the `interaction` graph
upward      turn that order into steps, each of which multiplies two tensors and sums
regrouping  change which tensors meet in the large ones, where that is cheaper
downward    add the steps that carry each marginal or derivative back down
building    what those share: adding a tensor or a step
packing     let tensors reuse each other's memory
sharing     give a plan a lane for each of many cases, where that pays
"""
