"""Who may call what, and what text may reach a model."""
