"""Running a command in the studio that is serving its home, where the models are loaded.

The command's process sends its arguments, and then only relays its standard streams and plays its
audio. The studio runs the same code that the command would have run, or else declines.
"""
