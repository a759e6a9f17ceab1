"""What a model is shown unasked: cleaned, screened, and held against what the user accepted."""
