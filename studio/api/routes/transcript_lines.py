"""The lines of a stored transcript, for the page to show and correct."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from studio.api.common import TheStudio
from studio.tasks.listen import transcripts
from studio.text.transcript import Segment

router = APIRouter(prefix="/studio", include_in_schema=False)


@router.get("/transcripts/{transcript_id}/lines")
def lines(transcript_id: str, studio: TheStudio) -> dict[str, Any]:
    stored = studio.library.transcripts
    recorded = stored.get(transcript_id).recording is not None
    return {"lines": stored.load(transcript_id).segments, "recorded": recorded}


@router.put("/transcripts/{transcript_id}/lines/{line}")
def correct(
    transcript_id: str, line: int, text: Annotated[str, Body(embed=True)], studio: TheStudio
) -> Segment:
    return transcripts.correct(studio, transcript_id, line, text)
