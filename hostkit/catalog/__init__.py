"""What a host offers: named, screened, pinned, and with clashes between names settled."""
