//! The native AMD GPU back end of ptx2gcn.
