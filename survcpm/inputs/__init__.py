"""File, formula and table to a checked sample. Every rule for bad data lives here."""
