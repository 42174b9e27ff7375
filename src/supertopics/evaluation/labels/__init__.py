"""What the predictions say about the labels: their shares, and those that look wrong."""
