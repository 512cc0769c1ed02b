"""Why an operator's act was not carried out."""


class Refused(Exception):
    """Nothing was changed. The text is a sentence for the operator."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotFound(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)
