//! Processes on this host, stopped as the kubelet would stop them.
