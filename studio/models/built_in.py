"""The voice activity detector (VAD). It has a worker, but ships in a package and is not listed."""

from studio.catalog.cards import Card

# It has no job, so that no request can choose it.
DETECTOR = Card.model_construct(
    id="voice-detector",
    name="Voice detector",
    summary="Finds where speech starts and ends.",
    engine="vad",
    repo="",
    licence="MIT",
    jobs=[],
    size_mb=0,
    memory_mb=80,
    concurrency=512,
)
