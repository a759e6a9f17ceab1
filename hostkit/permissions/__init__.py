"""Who may call what: rules, the guard, and approvals."""
