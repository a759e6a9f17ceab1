"""One chat's view of the catalog: its menu, search, output cap and provider formats."""
