"""Errors that the user can put right. The command line prints them without a traceback."""


class UserError(ValueError):
    """Bad input or settings. The message names the place and the cause."""


class BadEventError(UserError):
    """A row of a batch was refused, and nothing was changed."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"row {self.row}: {self.cause}"
