"""Pure functions on arrays: from logits to rewards, and from rewards to verdicts."""
