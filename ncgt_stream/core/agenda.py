"""A priority queue for keys that mostly come in order: those wait in line, the others in a heap."""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.memory import Struct, Vec, struct
from ncgt_stream.core.vectors import add_row

NEVER = float("inf")


@struct
class Due(Struct):
    key: float
    item: int


@struct
class Agenda(Struct):
    line: Vec[Due]
    front: int
    heap: Vec[Due]


@inline
def _copy(to: Due, due: Due) -> None:
    to.key, to.item = due.key, due.item


@kernel
def schedule(agenda: Agenda, key: float, item: int) -> None:
    line, heap = agenda.line, agenda.heap
    if line.size == 0 or key >= line[line.size - 1].key:
        due = add_row(line)
    else:
        at = heap.size
        add_row(heap)
        while at > 0 and heap[(at - 1) >> 1].key > key:
            _copy(heap[at], heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        due = heap[at]
    due.key, due.item = key, item


@inline
def first_key(agenda: Agenda) -> float:
    """The smallest key, or NEVER."""
    key = agenda.line[agenda.front].key if agenda.line.size else NEVER
    return min(key, agenda.heap[0].key) if agenda.heap.size else key


@inline
def upcoming(agenda: Agenda, ahead: int) -> int:
    """An item that will be taken soon, or 0, for prefetching."""
    return agenda.line[agenda.front + ahead].item if agenda.front + ahead < agenda.line.size else 0


@kernel
def take(agenda: Agenda) -> int:
    """Remove and return the item with the smallest key."""
    line, heap = agenda.line, agenda.heap
    if line.size and (heap.size == 0 or line[agenda.front].key <= heap[0].key):
        item = line[agenda.front].item
        agenda.front += 1
        if 2 * agenda.front >= line.size:
            for at in range(agenda.front, line.size):
                _copy(line[at - agenda.front], line[at])
            line.size -= agenda.front
            agenda.front = 0
        return item
    item, last = heap[0].item, heap.size - 1
    at, child = 0, 1
    while child < last:
        child += heap[child + 1].key < heap[child].key
        if heap[child].key >= heap[last].key:
            break
        _copy(heap[at], heap[child])
        at, child = child, 2 * child + 1
    _copy(heap[at], heap[last])
    heap.size = last
    return item


@kernel
def empty(agenda: Agenda) -> None:
    agenda.line.size = agenda.heap.size = agenda.front = 0
