"""The server's side of the Script tab."""
