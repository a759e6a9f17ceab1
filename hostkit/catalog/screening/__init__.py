"""Remove invisible characters from third-party text, and screen it for harmful orders."""
