use std::ffi::{CStr, CString};

use super::super::{
    Driver, get_parameter_bool, get_parameter_size_t, get_parameter_string, set_parameter_bool,
    set_parameter_size_t, set_parameter_string, sys,
};
use crate::Result;

impl Driver {
    /// The value in force of one of the `CUFILE_PARAM_…` constants.
    #[inline]
    pub fn parameter<P: Parameter>(&self, parameter: P) -> Result<P::Value> {
        parameter.get()
    }

    /// Sets one of the `CUFILE_PARAM_…` constants, over the environment and `cufile.json`.
    /// This must come before [`Driver::open`]; afterwards it fails.
    #[inline]
    pub fn set_parameter<P: Parameter>(parameter: P, value: P::Setting<'_>) -> Result<()> {
        parameter.set(value)
    }
}

/// The type of a `CUFILE_PARAM_…` constant, which decides the type of its value.
pub trait Parameter: sealed::Sealed {
    /// What reading gives: `usize`, `bool` or `CString`.
    type Value;
    /// What setting takes: `usize`, `bool` or `&CStr`.
    type Setting<'a>;

    /// The value in force, or the staged one if the driver is not open yet.
    fn get(self) -> Result<Self::Value>;

    /// Stages a value for when the driver opens.
    fn set(self, value: Self::Setting<'_>) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for sys::CUFileSizeTConfigParameter_t {}

impl Parameter for sys::CUFileSizeTConfigParameter_t {
    type Value = usize;
    type Setting<'a> = usize;

    #[inline]
    fn get(self) -> Result<Self::Value> {
        get_parameter_size_t(self)
    }

    #[inline]
    fn set(self, value: Self::Setting<'_>) -> Result<()> {
        set_parameter_size_t(self, value)
    }
}

impl sealed::Sealed for sys::CUFileBoolConfigParameter_t {}

impl Parameter for sys::CUFileBoolConfigParameter_t {
    type Value = bool;
    type Setting<'a> = bool;

    #[inline]
    fn get(self) -> Result<Self::Value> {
        get_parameter_bool(self)
    }

    #[inline]
    fn set(self, value: Self::Setting<'_>) -> Result<()> {
        set_parameter_bool(self, value)
    }
}

impl sealed::Sealed for sys::CUFileStringConfigParameter_t {}

impl Parameter for sys::CUFileStringConfigParameter_t {
    type Value = CString;
    type Setting<'a> = &'a CStr;

    #[inline]
    fn get(self) -> Result<Self::Value> {
        get_parameter_string(self)
    }

    #[inline]
    fn set(self, value: Self::Setting<'_>) -> Result<()> {
        set_parameter_string(self, value)
    }
}
