"""The `/v1/realtime` socket, in vLLM's dialect and in OpenAI's."""
