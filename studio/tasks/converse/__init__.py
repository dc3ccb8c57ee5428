"""A conversation in text and speech, with one omni model or a chain of three small ones."""

from studio.tasks.converse.conversation import Answer, Conversation, Event
from studio.tasks.converse.question import Attachment, Question, QuestionTranscript
from studio.tasks.converse.route import SERVER, ConverseOptions

__all__ = [
    "SERVER",
    "Answer",
    "Attachment",
    "Conversation",
    "ConverseOptions",
    "Event",
    "Question",
    "QuestionTranscript",
]
