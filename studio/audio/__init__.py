"""Plain functions over audio. Inside the studio, audio is mono float32 with its rate."""
