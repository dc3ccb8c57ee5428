"""The parts of the Voices tab."""
