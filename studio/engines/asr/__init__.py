"""What the speech recognisers share."""
