"""What an operator does with a host: looking into settings and faults, pinning and releasing."""
