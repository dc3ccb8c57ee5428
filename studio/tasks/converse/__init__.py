"""Voice chat, with one omni model or a pipeline of ASR, a chat model and TTS."""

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
