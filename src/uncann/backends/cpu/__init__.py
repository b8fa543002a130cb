"""The CPU back end: one fused SIMD loop, compiled on first use and run on all cores."""
