//! AMD GPU targets, instruction encodings and code objects for ptx2gcn.
