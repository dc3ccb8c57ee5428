"""The server's side of the Projects tab."""
