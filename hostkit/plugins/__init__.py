"""Python plugins: finding them, and running them in this process or in one of their own."""
