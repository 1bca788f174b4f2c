"""Reads the recordings, photos and documents of a turn. Each result is stored, so a retry does not pay again."""
