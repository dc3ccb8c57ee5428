"""Speech Studio: speak text, clone a voice and caption a microphone, locally."""
