"""From files to prose."""
