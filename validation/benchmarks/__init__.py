"""Times whole public calls beside their peers."""
