"""What the main process and the engines exchange for recognition, diarisation and chat."""
