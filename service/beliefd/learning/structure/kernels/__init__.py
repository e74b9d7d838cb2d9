"""The compiled core of structure learning.

- `scoring`: what a set of parents adds to a variable's score
- `climbing`: the search over graphs
"""
