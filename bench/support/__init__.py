"""What the benchmarks share: formats, the SASS counter and the peers' kernels."""
