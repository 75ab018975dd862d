"""Compiled loops. They release the GIL, check nothing, and fill buffers that the caller owns."""
