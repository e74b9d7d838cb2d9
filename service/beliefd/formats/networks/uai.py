"""The UAI competitions' format. It holds no names: variables and states go by their indices, from 0."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from beliefd.errors import InvalidModel, Problem, UnsupportedModel
from beliefd.formats.networks import writing
from beliefd.formats.networks.draft import Draft
from beliefd.formats.networks.scanner import Scanner, Syntax
from beliefd.formats.networks.table_orders import child_fastest, sums_to_one
from beliefd.formats.reading import ModelOptions, Upload, check_name_count
from beliefd.limits import Limits
from beliefd.model.distributions import CPT
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, check_variable_count

SYNTAX = Syntax("#")
MAX_WHOLE = 2**53
HEADER = SYNTAX.pattern(r"(?i)~(BAYES|MARKOV)\b")
# aGrUM lists rows with the first parent fastest, against the standard. Its exact layout gives it away.
AGRUM_LAYOUT = re.compile(
    rb"BAYES\n\d++\n(?:\d++ )++\n\d++\n(?:\d++(?: \d++)++   # [^\n]*+\n)++\n\n\d++\n  \S"
)
# aGrUM's comment is the child's name, which is taken to be one word so that prose is not mistaken for it.
COMMENTED_SCOPE = re.compile(rb"^[ \t]*+\d[\d \t]*+#[ \t]*+\S++[ \t]*+$", re.MULTILINE)


@dataclass(slots=True)
class _Factor:
    """`rows` has a column for each state of the last variable in `scope`."""

    at: int
    scope: list[int]
    rows: Floats


def read(data: bytes, options: ModelOptions) -> Upload:
    return _Reader(data, options).read()


class _Reader:
    """Reads all the numbers at once. A place is a count of numbers, which `line_of` finds again."""

    def __init__(self, data: bytes, options: ModelOptions) -> None:
        self.scanner = scanner = Scanner(data, SYNTAX, options)
        self.is_markov = scanner.expect(HEADER, "'BAYES' or 'MARKOV'")[1].upper() == b"MARKOV"
        self.start = scanner.at
        self.numbers = scanner.numbers().values
        # The same numbers, which a view gives as Python floats far sooner than NumPy does.
        self.floats: Sequence[float] = self.numbers.data
        if not scanner.is_at_end():
            raise scanner.error("a number")
        self.at = 0
        self.draft = Draft(options, self.line_of)

    def line_of(self, at: int) -> int:
        return self.scanner.line_of(self.scanner.after_numbers(self.start, at))

    def read(self) -> Upload:
        count = self._whole("the number of variables", 1)
        check_variable_count(count, self.scanner.limits)
        sizes = [self._whole("a variable's number of states", 1) for _ in range(count)]
        table_count = self._whole("the number of tables", 0)
        if table_count != count:
            raise self._not_bayesian(self.at - 1, f"there are {table_count:,} tables for {count:,} variables")
        tables = [self._table(scope, sizes) for scope in self._scopes(count)]
        if self.at < len(self.numbers):
            raise self.draft.fault(self.at, "expected the end of the file after the last table.")
        self._put_children_last(tables, sizes)
        self._define(tables, self._declare(sizes))
        return self.draft.finish()

    def _declare(self, sizes: Sequence[int]) -> list[str]:
        check_name_count(sum(set(sizes)), self.scanner.limits)
        states = {size: tuple(map(str, range(size))) for size in set(sizes)}
        names = list(map(str, range(len(sizes))))
        for place, (name, size) in enumerate(zip(names, sizes, strict=True), start=1):
            self.draft.declare(place, Variable(name, states[size]))
        return names

    def _define(self, tables: Sequence[_Factor], all_names: Sequence[str]) -> None:
        draft, is_reversed = self.draft, self._is_child_slowest(tables)
        is_from_agrum = AGRUM_LAYOUT.match(self.scanner.data)
        doubt = None
        if is_reversed:
            doubt = "the tables have the child slowest, as pgmpy (which needs first_fastest) writes them"
        elif not is_from_agrum and self._has_commented_scopes(tables):
            doubt = "each scope has a comment, as aGrUM (which needs first_fastest) writes them"
        for table in tables:
            *parents, child = map(all_names.__getitem__, table.scope)
            # Rescaling a Markov network's rows would give another distribution.
            if self.is_markov and not (sums_to_one(table.rows) and table.rows.any(axis=1).all()):
                reason = f"the table of variable {child} has rows that do not sum to 1"
                raise self._not_bayesian(table.at, reason)
            names, rows = (child, *parents), child_fastest(table.rows) if is_reversed else table.rows
            is_suspect = doubt or is_from_agrum
            test = partial(self._is_first_parent_fastest, table.at, child, doubt) if is_suspect else None
            draft.define(table.at, names, CPT(draft.in_parent_order(names, rows, test)))

    def _is_child_slowest(self, tables: Sequence[_Factor]) -> bool:
        """pgmpy lists its numbers in the reverse of the scope's order, which the sums show."""
        if self.is_markov or self.draft.normalize:
            return False
        telling = [table.rows for table in tables if len(table.scope) > 1]
        fits_reversed = all(sums_to_one(child_fastest(rows)) for rows in telling)
        return fits_reversed and not all(map(sums_to_one, telling))

    def _has_commented_scopes(self, tables: Sequence[_Factor]) -> bool:
        """What reformatting leaves of aGrUM's layout, though a person could have typed it too."""
        data = self.scanner.data
        if self.is_markov or b"#" not in data:
            return False
        # The header has the count of variables, their sizes and the count of tables.
        start = self.scanner.after_numbers(self.start, len(tables) + 2)
        end = self.scanner.after_numbers(self.start, tables[0].at)
        return len(COMMENTED_SCOPE.findall(data, start, end)) == len(tables)

    def _is_first_parent_fastest(self, at: int, child: str, doubt: str | None) -> bool:
        if doubt:
            raise self.draft.unknown_order(at, child, doubt)
        return True

    def _whole(self, what: str, least: int, most: int = MAX_WHOLE) -> int:
        number = self.floats[self.at] if self.at < len(self.floats) else math.nan
        if not (least <= number <= most and number.is_integer()):
            raise self._unexpected(what)
        self.at += 1
        return int(number)

    def _unexpected(self, what: str) -> Problem:
        found = f"{self.floats[self.at]:.15g}" if self.at < len(self.floats) else "the end of the file"
        return self.draft.fault(self.at, f"expected {what}, but found {found}.")

    def _scopes(self, count: int) -> list[list[int]]:
        scopes, start, what = [], self.at, f"a variable from 0 to {count - 1}"
        for _ in range(count):
            size = self._whole("how many variables a table has", 1, count)
            check_name_count(self.at - start + size, self.scanner.limits)
            scopes.append(scope := [self._whole(what, 0, count - 1) for _ in range(size)])
            if len(set(scope)) < size:
                raise self.draft.fault(self.at - 1, "expected each variable only once in a table's scope.")
        return scopes

    def _table(self, scope: list[int], sizes: Sequence[int]) -> _Factor:
        cells, start = 1, self.at
        for index in scope:
            if (cells := cells * sizes[index]) > MAX_WHOLE:
                cells = MAX_WHOLE
        if start == len(self.floats) or self.floats[start] != cells:
            raise self._unexpected(f"a table's size of {cells:,}")
        self.at += 1 + cells
        if self.at > len(self.floats):
            detail = f"expected {cells:,} numbers in this table, but the file ends first."
            raise self.draft.fault(start, detail)
        return _Factor(start, scope, self.numbers[start + 1 : self.at].reshape(-1, sizes[scope[-1]]))

    def _put_children_last(self, tables: Sequence[_Factor], sizes: Sequence[int]) -> None:
        """The standard has them there already, which gives each variable a table. Some files differ."""
        if not self.is_markov and len({table.scope[-1] for table in tables}) == len(tables):
            return
        for table, child in zip(tables, self._children(tables), strict=True):
            before = table.scope[: table.scope.index(child)]
            blocks = table.rows.reshape(math.prod([sizes[index] for index in before]), sizes[child], -1)
            table.rows = blocks.swapaxes(1, 2).reshape(-1, sizes[child])
            table.scope.append(table.scope.pop(len(before)))

    def _children(self, tables: Sequence[_Factor]) -> list[int]:
        """A table's child is what is left of its scope once the parents have tables of their own."""
        scopes, places = [table.scope for table in tables], [table.at for table in tables]
        unplaced = [set(scope) for scope in scopes]
        tables_over: list[list[int]] = [[] for _ in scopes]
        for table, scope in enumerate(scopes):
            for index in scope:
                tables_over[index].append(table)
        children = [-1] * len(scopes)
        ready = [table for table, scope in enumerate(scopes) if len(scope) == 1]
        while ready:
            if not unplaced[table := ready.pop()]:
                raise self._not_bayesian(places[table], "each variable of this table already has its own")
            children[table] = child = next(iter(unplaced[table]))
            for other in tables_over[child]:
                unplaced[other].remove(child)
                if len(unplaced[other]) == 1:
                    ready.append(other)
        if -1 in children:
            raise self._not_bayesian(places[children.index(-1)], "the tables depend on each other in a cycle")
        return children

    def _not_bayesian(self, at: int, reason: str) -> Problem:
        kind = UnsupportedModel if self.is_markov else InvalidModel
        return self.draft.fault(at, f"{reason}, so this is not a Bayesian network.", kind)


def write(network: Network, limits: Limits) -> bytes:
    writing.check_has_no_decision(network, "UAI")
    writing.check_is_fitted(network, "UAI")
    tables = writing.full_cpts(network, limits)
    sizes = " ".join([str(len(variable.states)) for variable in network.variables])
    lines = ["BAYES", str(len(tables)), sizes, str(len(tables))]
    for child, parents in enumerate(network.parent_positions):
        lines.append(" ".join(map(str, (len(parents) + 1, *parents, child))))
    lines += [f"\n{table.size}\n{writing.number_list(table)}" for table in tables if table is not None]
    return ("\n".join(lines) + "\n").encode()
