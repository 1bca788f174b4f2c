"""Reading chats again from their history: rehearsing a memory prompt, and rebuilding memory with it."""
