"""Linking a visitor to their Telegram account. Their dialog then is a thread of that account's private chat."""

from apps.webchat.linking.links import State, finish, hold, linked_place, state_of, unlink

__all__ = ["State", "finish", "hold", "linked_place", "state_of", "unlink"]
