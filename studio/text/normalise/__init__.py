"""Text normalisation: rewriting numbers, symbols and markup as they are spoken."""
