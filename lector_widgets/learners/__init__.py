"""Open learner models: estimates of interest and knowledge, and engagement prediction."""
