//! End-to-end tests of the generator's commands.

mod faults;
mod init;
mod installed;
mod regenerate;
mod reproducible;
mod saved_files;
mod tiny;
mod wheels;
