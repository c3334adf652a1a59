//! Field values and samples, which NVML returns in a union beside a tag.

use std::ffi::c_int;
use std::fmt;
use std::time::Duration;

use super::{Device, library, sys};
use crate::{Error, Result, support};

/// A number, in the type that NVML gave it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `double`.
    F64(f64),
    /// An `unsigned short`.
    U16(u16),
    /// An `unsigned int`.
    U32(u32),
    /// An `unsigned long` or an `unsigned long long`.
    U64(u64),
    /// An `int`.
    I32(i32),
    /// A `long long`.
    I64(i64),
}

impl Value {
    /// # Safety
    ///
    /// All the bytes of `value` are initialised, as they are in a struct that started as zero.
    unsafe fn read(function: &'static str, tag: sys::nvmlValueType_t, value: sys::nvmlValue_t) -> Result<Self> {
        // SAFETY: the caller's promise. Any bits are a value of each member.
        Ok(unsafe {
            match tag {
                sys::NVML_VALUE_TYPE_DOUBLE => Self::F64(value.dVal),
                sys::NVML_VALUE_TYPE_UNSIGNED_SHORT => Self::U16(value.usVal),
                sys::NVML_VALUE_TYPE_UNSIGNED_INT => Self::U32(value.uiVal),
                sys::NVML_VALUE_TYPE_UNSIGNED_LONG => Self::U64(value.ulVal.into()),
                sys::NVML_VALUE_TYPE_UNSIGNED_LONG_LONG => Self::U64(value.ullVal),
                sys::NVML_VALUE_TYPE_SIGNED_INT => Self::I32(value.siVal),
                sys::NVML_VALUE_TYPE_SIGNED_LONG_LONG => Self::I64(value.sllVal),
                _ => return Err(Error::rejected(function, format_args!("the value has the unknown type {}", tag.0))),
            }
        })
    }

    /// The nearest `f64`.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::F64(number) => number,
            Self::U16(number) => number.into(),
            Self::U32(number) => number.into(),
            Self::U64(number) => number as f64,
            Self::I32(number) => number.into(),
            Self::I64(number) => number as f64,
        }
    }

    /// The number, if it is an integer that is not negative.
    pub fn as_u64(self) -> Option<u64> {
        match self {
            Self::F64(_) => None,
            Self::U16(number) => Some(number.into()),
            Self::U32(number) => Some(number.into()),
            Self::U64(number) => Some(number),
            Self::I32(number) => number.try_into().ok(),
            Self::I64(number) => number.try_into().ok(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::F64(number) => number.fmt(formatter),
            Self::U16(number) => number.fmt(formatter),
            Self::U32(number) => number.fmt(formatter),
            Self::U64(number) => number.fmt(formatter),
            Self::I32(number) => number.fmt(formatter),
            Self::I64(number) => number.fmt(formatter),
        }
    }
}

/// A field to ask for. An `NVML_FI_…` constant converts to one, and so does a pair of a constant and a scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Field {
    /// An `NVML_FI_…` constant.
    pub id: u32,
    /// What the field is about, such as the number of an NVLink. Most fields ignore it.
    pub scope: u32,
}

impl From<c_int> for Field {
    fn from(id: c_int) -> Self {
        Self::from((id, 0))
    }
}

impl From<(c_int, u32)> for Field {
    fn from((id, scope): (c_int, u32)) -> Self {
        Self { id: id as u32, scope }
    }
}

/// The value of a field.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct FieldValue {
    /// The field that was asked for.
    pub field: Field,
    /// Its value.
    pub value: Value,
    /// When it was read, in microseconds since 1970.
    pub timestamp: i64,
    /// How long reading it took.
    pub latency: Duration,
}

/// A reading from one of the driver's buffers of recent samples.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// When it was taken, in microseconds since 1970.
    pub timestamp: u64,
    /// Its value.
    pub value: Value,
}

/// Turns the status of one entry of a list into a result.
pub(super) fn check_entry(function: &'static str, status: sys::nvmlReturn_t) -> Result<()> {
    match status {
        sys::NVML_SUCCESS => Ok(()),
        failure => Err(crate::libraries::nvml::STATUS.error(function, failure.0, None)),
    }
}

fn requests(fields: impl IntoIterator<Item = impl Into<Field>>) -> Vec<sys::nvmlFieldValue_t> {
    let request = |Field { id, scope }| sys::nvmlFieldValue_t { fieldId: id, scopeId: scope, ..Default::default() };
    fields.into_iter().map(|field| request(field.into())).collect()
}

impl Device {
    /// Reads one field, such as `sys::NVML_FI_DEV_POWER_INSTANT`.
    pub fn field_value(&self, field: impl Into<Field>) -> Result<Value> {
        Ok(self.field_values([field])?.remove(0)?.value)
    }

    /// Reads several fields in one call. Each field has a result of its own.
    #[doc(alias = "nvmlDeviceGetFieldValues")]
    pub fn field_values(&self, fields: impl IntoIterator<Item = impl Into<Field>>) -> Result<Vec<Result<FieldValue>>> {
        const FUNCTION: &str = "nvmlDeviceGetFieldValues";
        let mut entries = requests(fields);
        if !entries.is_empty() {
            // SAFETY: NVML only writes the unions.
            unsafe { library::device_get_field_values(self.as_raw(), &mut entries) }?;
        }
        let read = |entry: sys::nvmlFieldValue_t| {
            check_entry(FUNCTION, entry.nvmlReturn)?;
            Ok(FieldValue {
                field: Field { id: entry.fieldId, scope: entry.scopeId },
                // SAFETY: the entry started as zero.
                value: unsafe { Value::read(FUNCTION, entry.valueType, entry.value) }?,
                timestamp: entry.timestamp,
                latency: Duration::from_micros(entry.latencyUsec.try_into().unwrap_or(0)),
            })
        };
        Ok(entries.into_iter().map(read).collect())
    }

    /// Resets the counters behind several fields. Each field has a result of its own.
    #[doc(alias = "nvmlDeviceClearFieldValues")]
    pub fn clear_field_values(&self, fields: impl IntoIterator<Item = impl Into<Field>>) -> Result<Vec<Result<()>>> {
        let mut entries = requests(fields);
        if !entries.is_empty() {
            // SAFETY: NVML does not read the unions.
            unsafe { library::device_clear_field_values(self.as_raw(), &mut entries) }?;
        }
        Ok(entries.iter().map(|entry| check_entry("nvmlDeviceClearFieldValues", entry.nvmlReturn)).collect())
    }

    /// The samples that are newer than the timestamp `last_seen`. With 0, it returns all that the driver has.
    #[doc(alias = "nvmlDeviceGetSamples")]
    pub fn samples(&self, kind: sys::nvmlSamplingType_t, last_seen: u64) -> Result<Vec<Sample>> {
        let (tag, samples) = self.untyped_samples(kind, last_seen)?;
        let read = |sample: sys::nvmlSample_t| {
            // SAFETY: the sample started as zero.
            let value = unsafe { Value::read("nvmlDeviceGetSamples", tag, sample.sampleValue) }?;
            Ok(Sample { timestamp: sample.timeStamp, value })
        };
        samples.into_iter().map(read).collect()
    }

    /// Reads counters of the GPU's ports, each given as the counter's id and the port's number.
    #[doc(alias = "nvmlDeviceReadPRMCounters_v1")]
    pub fn read_prm_counters_v1(&self, counters: &[(u32, u32)]) -> Result<Vec<Result<Value>>> {
        const FUNCTION: &str = "nvmlDeviceReadPRMCounters_v1";
        let request = |&(id, port): &(u32, u32)| {
            let input = sys::nvmlPRMCounterInput_v1_t { localPort: port };
            sys::nvmlPRMCounter_v1_t { counterId: id, inData: input, ..Default::default() }
        };
        let mut entries = Vec::from_iter(counters.iter().map(request));
        let count = support::to_count(FUNCTION, entries.len())?;
        let mut list = sys::nvmlPRMCounterList_v1_t { numCounters: count, counters: entries.as_mut_ptr() };
        // SAFETY: the list has the address and the length of `entries`.
        unsafe { library::device_read_prm_counters_v1(self.as_raw(), &mut list) }?;
        let read = |entry: &sys::nvmlPRMCounter_v1_t| {
            check_entry(FUNCTION, entry.counterValue.status)?;
            // SAFETY: the entry started as zero.
            unsafe { Value::read(FUNCTION, entry.counterValue.outputType, entry.counterValue.outputValue) }
        };
        Ok(entries.iter().map(read).collect())
    }
}
