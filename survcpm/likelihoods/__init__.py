"""The likelihoods, behind one protocol."""
