"""Emphasis, written as `*word*`. A lone asterisk, or one inside a word or a sum, is not markup."""

import re

STRESS = re.compile(r"(?<![\w*\\])\*(?=[^\s*])([^*\n]{1,400}?)(?<=[^\s*\\])\*(?![\w*])")


def strip_stress(text: str) -> str:
    return STRESS.sub(r"\1", text) if "*" in text else text
