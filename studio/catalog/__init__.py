"""Model cards, presets and downloads."""
