"""What `mines_env` and `mines_agents` share: argument checks, atomic writes, signals and compiling. Not for users."""
