"""The parts of the System tab."""
