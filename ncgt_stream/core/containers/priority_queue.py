"""A priority queue for keys that mostly come in order: those wait in line, the others in a heap."""

from ncgt_stream.core.containers.vectors import add_row, swap
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Struct, Vec, struct

NEVER = float("inf")


@struct
class Item(Struct):
    key: float
    value: int


@struct
class PriorityQueue(Struct):
    line: Vec[Item]
    front: int
    next_line: Vec[Item]
    """It takes the place of `line` when that is used up, so that no item is ever shifted."""
    last_key: float
    heap: Vec[Item]


@inline
def _copy(to: Item, item: Item) -> None:
    to.key, to.value = item.key, item.value


@kernel
def schedule(queue: PriorityQueue, key: float, value: int) -> None:
    heap = queue.heap
    if queue.line.size == 0 or key >= queue.last_key:
        item, queue.last_key = add_row(queue.next_line if queue.line.size else queue.line), key
    else:
        at = heap.size
        add_row(heap)
        while at > 0 and heap[(at - 1) >> 1].key > key:
            _copy(heap[at], heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        item = heap[at]
    item.key, item.value = key, value


@inline
def first_key(queue: PriorityQueue) -> float:
    """The smallest key, or NEVER."""
    key = queue.line[queue.front].key if queue.line.size else NEVER
    return min(key, queue.heap[0].key) if queue.heap.size else key


@inline
def upcoming(queue: PriorityQueue, ahead: int) -> int:
    """A value that will be taken soon, or 0, for prefetching."""
    return queue.line[queue.front + ahead].value if queue.front + ahead < queue.line.size else 0


@kernel
def take(queue: PriorityQueue) -> int:
    """Remove the item with the smallest key, and return its value."""
    line, heap = queue.line, queue.heap
    if line.size and (heap.size == 0 or line[queue.front].key <= heap[0].key):
        value = line[queue.front].value
        queue.front += 1
        if queue.front == line.size:
            line.size = queue.front = 0
            swap(line, queue.next_line)
        return value
    value, last = heap[0].value, heap.size - 1
    at, child = 0, 1
    while child < last:
        child += heap[child + 1].key < heap[child].key
        if heap[child].key >= heap[last].key:
            break
        _copy(heap[at], heap[child])
        at, child = child, 2 * child + 1
    _copy(heap[at], heap[last])
    heap.size = last
    return value


@kernel
def clear_queue(queue: PriorityQueue) -> None:
    queue.line.size = queue.next_line.size = queue.heap.size = queue.front = 0
