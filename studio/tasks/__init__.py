"""What the studio does. The page, the API and the command line all call these."""
