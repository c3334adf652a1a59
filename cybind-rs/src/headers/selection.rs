//! The libraries and releases that a command was given.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};
use crate::spec::{LibrarySpec, Specs};

pub struct Selection<'a> {
    /// Sorted by name.
    pub libraries: Vec<&'a LibrarySpec>,
    /// Whether the user named them with `--library`.
    pub is_named: bool,
    /// `None` for all.
    pub releases: Option<BTreeSet<Release>>,
}

impl<'a> Selection<'a> {
    pub fn nothing() -> Self {
        Self { libraries: Vec::new(), is_named: false, releases: None }
    }

    /// Every release of the libraries called `names`, or of all.
    pub fn of(specs: &'a Specs, names: &[String]) -> Result<Self> {
        names.iter().try_for_each(|name| specs.find_library(name).map(drop))?;
        let libraries = specs.libraries.iter().filter(|it| names.is_empty() || names.contains(&it.name));
        Ok(Self { libraries: libraries.collect(), is_named: !names.is_empty(), releases: None })
    }

    /// Every release of the libraries of `series`.
    pub fn of_series(specs: &'a Specs, series: &Series) -> Self {
        Self { libraries: specs.libraries_of(series).collect(), is_named: false, releases: None }
    }

    /// The same for a command that is given releases. Those belong to one series, which is the toolkit's
    /// unless `names` has a library with its own versions.
    pub fn of_one_series(specs: &'a Specs, names: &[String]) -> Result<Self> {
        let mut selection = Self::of(specs, names)?;
        let series = selection.series();
        let (kept, others): (Vec<&LibrarySpec>, Vec<_>) =
            selection.libraries.iter().partition(|it| it.series() == series);
        if let (true, [one, ..], [other, ..]) = (selection.is_named, kept.as_slice(), others.as_slice()) {
            let message = format!("`{}` and `{}` do not share their version numbers", one.name, other.name);
            return Err(Error::new(message).help("run the command once for each"));
        }
        selection.libraries = kept;
        Ok(selection)
    }

    /// The series that typed releases belong to.
    pub fn series(&self) -> Series {
        self.libraries.iter().map(|library| library.series()).min().unwrap_or(Series::Toolkit)
    }

    pub fn has_series(&self, series: &Series) -> bool {
        self.libraries.iter().any(|library| library.series() == *series)
    }

    pub fn has_library(&self, library: &LibrarySpec) -> bool {
        self.libraries.iter().any(|selected| selected.name == library.name)
    }

    pub fn has(&self, library: &LibrarySpec, release: Release) -> bool {
        self.has_library(library) && self.releases.as_ref().is_none_or(|releases| releases.contains(&release))
    }
}
