"""The order and the groups of the tabs, and the tab that shows each kind of job."""

GROUPS = {
    "": ("home",),
    "Make speech": ("speak", "script", "voices"),
    "Listen": ("transcribe", "live", "dictation", "converse"),
    "Your studio": ("library", "system", "api"),
}
# A phone's bar has room for these, and the rest are under More.
ON_A_PHONE = ("home", "speak", "script", "transcribe")

# By the first word of a job's key.
_TABS_OF_JOBS = {
    "perform": "speak",
    "render": "script",
    "export": "script",
    "voice": "voices",
    "refine": "voices",
    "prepare": "voices",
    "transcribe": "transcribe",
    "pull": "system",
    "load": "system",
}


def tab_of_job(key: str) -> str:
    """Empty if no tab shows the job."""
    return _TABS_OF_JOBS.get(key.partition(" ")[0], "")
