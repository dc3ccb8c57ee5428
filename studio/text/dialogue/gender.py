"""The gender that a title, a noun or a common given name suggests."""

import unicodedata
from functools import cache
from typing import Literal

from studio.paths import ASSETS

Gender = Literal["female", "male", ""]


def _table(female: str, male: str, either: str = "") -> dict[str, Gender]:
    groups: dict[Gender, str] = {"female": female, "male": male, "": either}
    return {word: gender for gender, words in groups.items() for word in words.split()}


TITLES = _table(
    """mrs ms miss madam madame mme mademoiselle mlle lady dame aunt auntie queen princess duchess
    countess baroness sister mother frau fräulein señora señorita doña signora signorina""",
    """mr mister master sir lord uncle king prince duke count baron father brother monsieur herr
    señor don signor signore squire""",
    """dr doctor professor captain colonel major general admiral lieutenant sergeant inspector
    detective constable officer judge reverend rev cousin nurse""",
)
NOUNS = TITLES | _table(
    """woman girl wife daughter niece mamma mama mum mom grandmother grandma granny maid widow
    hostess landlady mistress waitress housekeeper governess nanny bride witch""",
    """man boy husband son nephew papa dad grandfather grandpa gentleman fellow lad host landlord
    waiter butler footman policeman clergyman priest vicar youth""",
    "friend companion child stranger visitor guest servant driver clerk other voice",
)
PRONOUNS = _table("she her herself hers", "he him himself his")


@cache
def given_names() -> dict[str, Gender]:
    """The file has a paragraph of female names, then one of male names."""
    female, male = (ASSETS / "given-names.txt").read_text("utf-8").split("\n\n")
    return _table(female, male)


def gender_of(name: str) -> Gender:
    """By its title, or else its first word as a given name, or else its last word as a noun."""
    words = name.casefold().replace(".", " ").split() or [""]
    first = unicodedata.normalize("NFD", words[0]).encode("ascii", "ignore").decode()
    return TITLES.get(words[0]) or given_names().get(first) or NOUNS.get(words[-1], "")


def is_person(name: str) -> bool:
    first, *rest = name.casefold().replace(".", " ").split() or [""]
    return name[:1].isupper() and (bool(gender_of(name)) or (first in TITLES and bool(rest)))
