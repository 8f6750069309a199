"""One module for each way of reaching Claude. Each has a `find` that yields a module's requests."""
