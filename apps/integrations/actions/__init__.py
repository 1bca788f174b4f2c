"""HTTP actions: calls to an owner's server that the model gets as tools."""
