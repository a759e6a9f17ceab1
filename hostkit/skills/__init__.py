"""Skills: finding, checking and reading `SKILL.md` files."""
