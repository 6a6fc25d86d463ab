"""Turns LLVM's TableGen records into the checked-in tables of `isa` and `translate`."""
