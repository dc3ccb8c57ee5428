"""Speaking a text: choosing the model and the voice, saying each piece, and proofing it."""
