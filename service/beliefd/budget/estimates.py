"""What things take in memory."""

from types import MappingProxyType

from beliefd.limits import MEBIBYTE, Limits


class BytesPer:
    """Every estimate of memory. Only a plan's workspace is known exactly."""

    PLAN_CELL = 8
    RANKED_STATE = 4
    # In an estimate: a quantity's sums by batch and run, and the runs' beliefs and states for a state.
    TALLY, SAMPLED_SLOT = 3600, 700
    # An option in one row of a policy: its chances of gain and loss, and the arrays on the way to a choice.
    POLICY_CELL = 160
    # A row of a policy that is solved: its choice and its value.
    POLICY_ROW = 16
    # A joint state of the variables that link slices: in helpers' tables and in messages.
    LINKED_CELL = 160
    # An entry of a slice's matrix or weights: plain and as a log, both ways round, and on the way to those.
    MATRIX_CELL = 72
    # A slice's kind and log evidence, with the arrays on the way to them, and each of its findings.
    SLICE, SLICE_FINDING = 64, 16
    # A byte of a series' answer, and a cell of each series' state, in the copies on their way out.
    SLICE_TEXT_BYTE, STATE_CELL = 3, 48

    # A compiled model's Python objects, with their entries in the indexes.
    VARIABLE = 1200
    STATE = 150
    # A model that is read back from the store, for each byte of its structure.
    STORED_JSON_BYTE = 12
    # A byte of such a model while it is fetched and compiled, and while the next version is made from it.
    OPENED_BYTE, REBUILT_BYTE = 3, 6
    # A number in the tables of a model that is being made, and what checking narrow rows adds to that.
    NEW_CELL, CHECKED_CELL = 32, 16
    # A word of one class's texts, while they are counted.
    COUNTED_WORD = 260
    # A word in a class, while its tuned share is worked out.
    TUNED_WORD = 64

    # One name and number in an answer, as Python objects and then as JSON.
    ANSWER_ENTRY = 90
    CASE = 10 * ANSWER_ENTRY
    EXPLANATION = 5 * ANSWER_ENTRY
    # Names are shared among the rows of a policy or a joint table, so each costs less than a number would.
    JOINT_NAME, JOINT_ROW = 60, 300
    # A byte of a joint's answer, in the copies on their way out.
    JOINT_BYTE = 3
    # In an array, and in a JSON answer. Beside its states, a sample has an object.
    SAMPLED_STATE, NAMED_STATE = 2, 70
    NAMED_SAMPLE = 210
    PARAMETER, NAMED_PARAMETER = 70, 10 * ANSWER_ENTRY
    # Several arrays have a number for each pair of a target's state and a candidate's.
    STATE_PAIR = 48
    # In a batch from a table: a number in the answer with its digits, a finding, a measurement under a class.
    BATCH_CELL, BATCH_FINDING, BATCH_LIKELIHOOD = 64, 12, 40

    # A byte of a file that is read, beside the file itself. To fit, each cell is held several times more.
    FILE_BYTE, FITTED_CELL = 5, 8
    # Formats whose cells pass through Python.
    FILE_BYTE_AS = MappingProxyType({"arff": 20, "jsonl": 7})
    # What a file becomes as Python objects.
    JSON_VALUE, JSON_LIST, JSON_OBJECT = 40, 80, 200
    JSON_STRING, JSON_BYTE = 50, 2
    NAME, XML_ELEMENT = 80, 512
    # In an exported file: a number, what stands around a parent's name, and a labelled row's own words.
    WRITTEN_NUMBER, WRITTEN_PARENT, WRITTEN_ROW = 20, 20, 40
    # A row of a table in NET, which nests each in brackets of its own.
    NESTED_ROW = 400
    # A byte of an exported file, in the pieces that it is joined from.
    WRITTEN_BYTE = 3
    # Stored rows on their way out: a cell and a byte of text in a chunk, then a cell as JSON and as CSV.
    UNPACKED_CELL, UNPACKED_BYTE, JSON_CELL, CSV_CELL = 12, 3, 100, 24
    # What a streamed answer needs to make its next piece.
    STREAM = 4 * MEBIBYTE
    # An entry of an edited network's tables, in the copies that are checked and stored. Measured: 36 to 44.
    EDITED_CELL = 48
    # A cell of stored training rows that is worked on, and an entry of a table that is fitted.
    STORED_CELL, FITTED_ENTRY = 24, 150
    # What a stored cell adds to that if it has a text to itself, as a measurement does.
    STORED_TEXT = 48
    # A number in the tables that `structure=auto` tunes, with its shift and the optimiser's past steps.
    TUNED_CELL = 400
    # In the search for arcs: a cell of the rows, with its draws if it is empty, and a pair of columns.
    SEARCHED_CELL, SEARCHED_PAIR = 16, 50
    # A row's share of one fold, while it is dealt and scored.
    DEALT_ROW = 200


def fitting_bytes(file_bytes: int, limits: Limits) -> int:
    """A cell takes two bytes of a file at the least."""
    return BytesPer.FILE_BYTE * file_bytes + BytesPer.FITTED_CELL * min(file_bytes // 2, limits.table_cells)
