"""Write English the way it is said."""

import re

from num2words import num2words


def normalise(text: str) -> str:
    return re.sub(r"\b\d{1,3}\b", lambda number: num2words(int(number[0])), text)
