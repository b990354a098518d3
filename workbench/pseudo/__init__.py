"""Patterns that tolerate missing items: k-pseudo frequent itemsets.

Uno and Arimura, "An Efficient Polynomial Delay Algorithm for Pseudo Frequent Itemset Mining",
Discovery Science 2007.
"""

from workbench.pseudo.mining import mine_pseudo, pseudo_spectrum
from workbench.pseudo.occurrences import (
    count_by_ratio,
    matches,
    meets_condition,
    misses_by_row,
    presence,
    reverse_parent,
)

__all__ = [
    "count_by_ratio",
    "matches",
    "meets_condition",
    "mine_pseudo",
    "misses_by_row",
    "presence",
    "pseudo_spectrum",
    "reverse_parent",
]
