//! The analysis, its advice and its sentences, tested on histories of a few lines.

mod causes;
mod crashes;
mod exposures;
mod gates;
mod holds;
mod moments;
mod podless;
mod proxies;
pub mod requests;
mod revisions;
mod story;
mod uncertain_ends;
mod verdict;
mod work;
