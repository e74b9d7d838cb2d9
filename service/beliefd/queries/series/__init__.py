"""The questions about a series of slices, in the order that a request meets them.

readings    JSON or a table, to findings
state       what a caller sends back to carry on
decisions   what cannot be told while a decision is open
following   filter, smooth and most-probable-sequence
clashes     why a reading is impossible
writing     the answer, as JSON or a table
"""
