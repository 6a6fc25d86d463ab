//! AMD GPU instructions, exactly as each processor encodes them.
