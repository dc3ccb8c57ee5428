"""One module per model family. Only workers import them; `base` is for everyone."""
