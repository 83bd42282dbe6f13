"""Results, measured against labels."""
