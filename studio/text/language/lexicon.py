"""About 50,000 English words, each with its most common part of speech."""

import gzip
import json
from functools import cache

from studio.paths import ASSETS

PATH = ASSETS / "english" / "lexicon.json.gz"


@cache
def tags() -> dict[str, str]:
    """Penn Treebank tags, keyed by lower-case word. Proper names are not included."""
    by_tag = json.loads(gzip.decompress(PATH.read_bytes()))
    return {word: tag for tag, words in by_tag.items() for word in words.split()}
