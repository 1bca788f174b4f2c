"""The OpenAI-compatible endpoint, at which a bot takes the place of a model."""
