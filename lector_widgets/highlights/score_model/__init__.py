"""The model that predicts quiz scores from highlights."""
