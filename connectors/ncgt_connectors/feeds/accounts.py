"""Numbers for the accounts that a store's records name. A number is reused once nothing refers to it."""

from array import array

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.live.protocols import Arrays


class Accounts:
    def __init__(self) -> None:
        self.names: list[str] = []
        """By number. Empty for a free number, and for a deleted account that records still refer to."""
        self._numbers: dict[str, int] = {}
        self._references = array("q")
        self._free = array("q")

    def refer(self, name: str) -> int:
        number = self._numbers.get(name)
        if number is None:
            if not self._free:
                self._free.append(len(self.names))
                self.names.append("")
                self._references.append(0)
            number = self._numbers[name] = self._free.pop()
            self.names[number] = name
        self._references[number] += 1
        return number

    def release(self, number: int) -> None:
        self._references[number] -= 1
        if not self._references[number]:
            self.erase(self.names[number])
            self._free.append(number)

    def erase(self, name: str) -> int:
        """Forget a name, and say how many references to it are left."""
        number = self._numbers.pop(name, None)
        if number is None:
            return 0
        self.names[number] = ""
        return self._references[number]

    def nameless(self) -> NDArray[np.bool_]:
        return np.fromiter((not name for name in self.names), bool, len(self.names))

    def state(self) -> Arrays:
        names = np.frombuffer("\0".join(self.names).encode(), np.uint8)
        return {
            "names": names,
            "references": np.array(self._references),
            "free_numbers": np.array(self._free),
        }

    def restore(self, arrays: Arrays) -> None:
        self._references.frombytes(arrays["references"].tobytes())
        self._free.frombytes(arrays["free_numbers"].tobytes())
        self.names = arrays["names"].tobytes().decode().split("\0")[: len(self._references)]
        self._numbers = {name: number for number, name in enumerate(self.names) if name}
