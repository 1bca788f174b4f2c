"""Hearing, seeing and reading what came with a turn's messages. Each result is stored, so no retry pays for it."""
