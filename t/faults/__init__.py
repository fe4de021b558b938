"""Team turns under random faults, and a checker of what they leave. See docs/guarantees.md."""
