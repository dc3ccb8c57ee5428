"""Text normalisation for Spanish, French, Italian, Portuguese and German."""

from studio.text.normalise.european.rules import normalise

__all__ = ["normalise"]
