"""The one client for every address that an owner gives."""
