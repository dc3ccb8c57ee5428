"""Models on this machine: what is installed, what `auto` takes, checking and launching them."""
