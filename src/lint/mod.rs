//! Warnings about manifests, with no traffic.
