"""The English verbs of speech tags."""

import re

_REGULAR = """acknowledge add admit admonish advise affirm agree announce answer apologise apologize
    appeal argue ask assent assert assure bark bawl beg bellow blurt bluster boast breathe call
    chant chime chuckle coax command comment complain concede conclude confess confide confirm
    continue contradict correct cough counter croak cry declare demand drawl echo ejaculate enquire
    entreat exclaim explain expostulate falter gasp giggle groan growl grumble grunt hazard hint
    hiss howl implore inform inquire insist interject interpose interrupt lament laugh moan mumble
    murmur muse mutter note object observe offer order pant persist plead proceed proclaim promise
    prompt pronounce propose protest pursue query question quaver quote rasp rebuke recite reflect
    reiterate rejoin remark remind remonstrate repeat reply report respond resume retort return roar
    scoff scold scream screech shout shriek sigh snap snarl sneer sniff snort sob splutter squeak
    stammer state stutter suggest tease thunder urge venture volunteer wail warn whimper whine
    whisper wonder yell"""
_IRREGULAR = "said says say told tells began begins spoke speaks thought thinks sang quoth wrote"
PHRASAL = r"(?:went|goes) on|(?:put|puts|broke|breaks|cut|cuts|struck) in|(?:burst|broke) out"


def _forms(verb: str) -> tuple[str, ...]:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ied", f"{verb[:-1]}ies"
    past = f"{verb.removesuffix('e')}ed"
    return past, f"{verb}{verb[-1]}ed", f"{verb}s", f"{verb}es"


VERBS = frozenset(_IRREGULAR.split()).union(*map(_forms, _REGULAR.split()))


def opens_with_tag(narration: str) -> bool:
    """Whether it starts like "Tom said" or "Mrs. Lee went on"."""
    found = re.match(rf"(?:[A-Z][\w.'’-]* ){{1,4}}({PHRASAL}|\w+)", narration)
    return found is not None and (found[1] in VERBS or " " in found[1])
