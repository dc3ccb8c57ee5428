"""What `launch.py` does. Standard library only, since it runs before anything is installed."""
