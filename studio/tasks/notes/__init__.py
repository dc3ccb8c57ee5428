"""Notes on a transcript, and answers to questions about it, written by a chat model."""
