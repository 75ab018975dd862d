"""Maximisation of any likelihood that follows the protocol."""
