//! The PTX front end of ptx2gcn.
