//! A demonstration server whose way of stopping is set by flags.
