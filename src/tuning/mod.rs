//! Many runs: comparisons, sweeps and tuning.
