"""Results, shown."""
