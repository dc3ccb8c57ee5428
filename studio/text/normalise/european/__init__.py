"""Spanish, French, Italian, Portuguese and German as they are said, from rules that they share."""

from studio.text.normalise.european.rules import normalise

__all__ = ["normalise"]
