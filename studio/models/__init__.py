"""Selecting, downloading, checking and launching models. Tasks use `facade.Models`."""
