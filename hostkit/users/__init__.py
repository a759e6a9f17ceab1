"""Many users on one host: what each sees, and the extensions that run for them alone."""
