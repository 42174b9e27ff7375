"""The jobs behind the commands, each of which reads top to bottom, and their steps."""
