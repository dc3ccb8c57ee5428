"""Some 50,000 English words, each with its commonest part of speech."""

import gzip
import json
from functools import cache

from studio.paths import ASSETS

PATH = ASSETS / "english" / "lexicon.json.gz"


@cache
def tags() -> dict[str, str]:
    """The Penn Treebank's tags, by words in small letters. Names are not among them."""
    by_tag = json.loads(gzip.decompress(PATH.read_bytes()))
    return {word: tag for tag, words in by_tag.items() for word in words.split()}
