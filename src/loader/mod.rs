//! Finds, reads and classifies modules, and shares the results between isolates. Knows nothing of V8.
