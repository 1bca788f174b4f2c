"""Blanking old messages and erasing idle chats, for the bots whose owners have set a period."""
