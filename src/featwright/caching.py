"""Keep a dictionary that serves as a cache from growing without end."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(memory: dict[Key, Value], key: Key, value: Value, most: int = 20_000) -> Value:
    """Store a value in a cache that is emptied when it grows past `most`, and return it."""
    if len(memory) > most:
        memory.clear()
    memory[key] = value
    return value
