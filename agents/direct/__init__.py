"""Methods that learn a policy directly from feedback, with no reward model."""
