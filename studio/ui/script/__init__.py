"""The parts of the Script tab."""
