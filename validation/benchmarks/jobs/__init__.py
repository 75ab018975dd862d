"""One module for each topic, each with a list named JOBS."""
