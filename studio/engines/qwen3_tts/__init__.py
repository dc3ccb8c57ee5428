"""Qwen3-TTS, a codec language model.

For each 80 ms frame, the talker (a transformer) samples the first codebook's code, the code
predictor samples the residual codebooks' codes, and the codec decodes them to audio. The checkpoint
calls a codebook a group. A take is the generation of one request.
"""

from studio.engines.qwen3_tts.engine import Engine

__all__ = ["Engine"]
