"""What is the writer's own in a text, and the rules by which a model sets the rest aside."""
