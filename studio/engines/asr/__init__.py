"""What the speech recognisers share.

An offline recogniser decodes one window of speech at a time. `long_form` builds the transcription
of files on that, and `live` builds live captions.
"""
