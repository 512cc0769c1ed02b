from datetime import datetime


class PullError(Exception):
    """The run cannot go on. The message is for an operator, and holds no secret."""

    def __init__(self, message: str, retry_at: datetime | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.retry_at, self.status = retry_at, status


class PullUnderWay(PullError):
    def __init__(self, source: str) -> None:
        super().__init__(f"Another pull of {source} is under way. Try again when it has finished.")
