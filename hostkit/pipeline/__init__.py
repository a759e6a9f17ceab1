"""The steps that every call takes, and the hooks, audit trail and traces around them."""
