"""The model's tools. Each `Ability` has a module of the same name here, which lists its `TOOLS`."""
