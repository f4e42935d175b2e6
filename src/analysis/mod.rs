//! From a history to a verdict. Nothing here does I/O.
