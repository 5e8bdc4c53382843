"""From agents to games, records and statistics."""
