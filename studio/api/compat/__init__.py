"""The names and response shapes that other servers' clients expect."""
