"""What every method shares: data, results, thresholds and the task runner."""
