"""Whisper: CTranslate2 on a CPU, torch elsewhere."""
