"""Suite in, results out. GX is imported only by the modules that need it."""
