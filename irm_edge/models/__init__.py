"""From a name to verified files. `download` is the only network code."""
