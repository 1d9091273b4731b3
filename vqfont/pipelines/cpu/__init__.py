"""What makes a CPU paint quickly: int8, and batches side by side."""
