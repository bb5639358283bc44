"""What a plugin's author subclasses, and what the plugin receives."""
