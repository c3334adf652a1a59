//! End-to-end tests of the generator's commands.

mod api_diff;
mod by_value;
mod c_types;
mod coverage;
mod diff;
mod faults;
mod further_features;
mod handwritten;
mod init;
mod installed;
mod name_clashes;
mod regenerate;
mod reproducible;
mod roles;
mod saved_files;
mod skew;
mod spec_errors;
mod spec_rules;
mod superseded;
mod tiny;
mod wheels;
