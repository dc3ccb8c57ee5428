"""Letting a widget's script call Python: `server.ask({action, ...arguments})`."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError, validate_call

from studio.errors import StudioError
from studio.settings import explain

Answer = dict[str, Any]


def bridge(*actions: Callable[..., object]) -> Callable[[Answer], Answer]:
    """The answer holds the action's `result`, or an `error` that is fit to show."""
    by_name = {action.__name__: validate_call(action) for action in actions}

    def ask(request: Answer) -> Answer:
        try:
            return {"result": by_name[request.pop("action")](**request)}
        except StudioError as error:
            return {"error": str(error)}
        except ValidationError as error:
            return {"error": f"That value cannot be used: {explain(error)}."}

    return ask
