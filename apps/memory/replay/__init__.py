"""Reading chats again from their history: rehearsing a memory prompt, rebuilding memory, and filling new fields."""
