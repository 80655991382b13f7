//! The SSA IR of ptx2gcn, with its analyses, passes and interpreter.
