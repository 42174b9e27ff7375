"""What every other folder shares: errors, progress, options, targets, rows and splits."""
