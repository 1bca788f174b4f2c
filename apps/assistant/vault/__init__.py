"""Obsidian vaults. Import nothing here: `remembot vault` loads `client` without settings or a database."""
