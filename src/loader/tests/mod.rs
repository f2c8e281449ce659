//! Tests of the loader, on real directories.
