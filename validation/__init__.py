"""Cross-checks against other packages, simulations and benchmarks."""
