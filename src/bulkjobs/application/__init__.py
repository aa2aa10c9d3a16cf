"""The use cases, and `App` and `Session`, which are the only way in."""
