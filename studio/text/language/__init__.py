"""Language identification, language codes and writing systems."""
