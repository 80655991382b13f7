//! The strict AMD GPU simulator of ptx2gcn.
