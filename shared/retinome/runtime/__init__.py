"""Process-level configuration: JIT compilation, threads, the allocator and atomic writes."""
