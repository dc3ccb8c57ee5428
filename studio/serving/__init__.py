"""vLLM from the main process: its environment, placement, command, and attaching by URL."""
