//! Compiles NVIDIA PTX to AMD GPU code objects.
