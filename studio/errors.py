"""Failures that users see. Every message names the cause and what to do next."""

from studio.actions import Action, with_command


class StudioError(Exception):
    """A failure with a message for the user. It keeps its type when a worker raises it.

    `message` suits every front end. `str(error)` adds the action, worded as a command.
    """

    status = 500
    code = "studio_error"

    def __init__(self, message: str = "", action: Action | None = None) -> None:
        super().__init__(message)
        self.message, self.action = message, action

    def __str__(self) -> str:
        return with_command(self.message, self.action)


class BadInput(StudioError):
    """The request cannot work as given."""

    status = 400
    code = "invalid_request"


class TooLarge(BadInput):
    """The input is past a stated limit."""

    status = 413
    code = "too_large"


class NotFound(BadInput):
    """A named model, preset or stored item does not exist."""

    status = 404
    code = "not_found"


class Busy(StudioError):
    """The queue is full; the same request will work later."""

    status = 429
    code = "queue_full"


class ModelUnavailable(StudioError):
    """A model is not downloaded, or cannot be loaded on this machine."""

    status = 503
    code = "model_unavailable"


class OutOfMemory(ModelUnavailable):
    """A model ran out of memory, even at its smallest batch size."""


class WorkerCrashed(StudioError):
    """A model's process died or stopped answering."""

    code = "worker_crashed"


class CutShort(WorkerCrashed):
    """The work fell back to another model or device after some output had been sent."""


class BadTake(StudioError):
    """One take went wrong, as when generation never stops, but the model itself still works."""


class StorageError(StudioError):
    """The library cannot be read or written."""

    status = 507
    code = "storage_error"


class Cancelled(StudioError):
    """The caller stopped the work."""

    status = 499
    code = "cancelled"
