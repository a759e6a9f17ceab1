"""Config files, env files, placeholders and secrets."""
