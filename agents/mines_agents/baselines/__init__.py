"""The built-in agents by name, and whatever was trained as an agent."""
