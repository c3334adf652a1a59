//! TEMPORARY stand-ins for stages that have not landed. When yours lands, delete its module here
//! and change `crate::pending::NAME` to `crate::NAME` in sources/ and commands/regenerate.rs.
use crate::{assets::Templates, error::{Error, Result}, model::*, output::Files, release::Release, spec::*};
use std::path::Path;
pub mod parse {
    use super::*;
    pub struct Parser;
    impl Parser {
        pub fn load(_: Option<&Path>) -> Result<Self> { Ok(Self) }
        pub fn library(&self, _: &Specs, _: &LibrarySpec, _: &Path) -> Result<Library> { Err(Error::new("parse is not wired in: see pending.rs")) }
    }
}
pub mod snapshot {
    use super::*;
    #[derive(Default)]
    pub struct Reader {}
    impl Reader { pub fn decode(&self, _: &str) -> Result<(Model, String)> { Err(Error::new("snapshot is not wired in: see pending.rs")) } }
    pub fn encode(_: &Model, _: &str) -> String { String::new() }
}
pub mod emit {
    use super::*;
    pub fn crate_files(_: &Specs, _: &Models, _: &Templates) -> Result<Files> { Ok(Files::new()) }
}
