"""What compiled code is built from: the compiler's settings, random streams and a few machine operations."""
