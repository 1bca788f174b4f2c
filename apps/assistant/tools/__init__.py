"""What a model can do besides writing. Each `Ability` is a module of its name here, which lists its `TOOLS`."""
