//! Flattens what a getter returns into the words that `reference.py` prints.

use std::ffi::CString;

use cybind_cuda::v13_5::nvml::sys::*;

pub trait Values {
    fn values(&self) -> Vec<String>;
}

macro_rules! values {
    (|$value:ident| $words:expr => $($ty:ty),*) => {$(
        impl Values for $ty {
            fn values(&self) -> Vec<String> {
                let $value = self;
                $words
            }
        }
    )*};
}

values!(|number| vec![number.to_string()] => u8, i32, u32, u64);
values!(|text| vec![text.to_string_lossy().into_owned()] => CString);
values!(|value| vec![value.0.to_string()] =>
    nvmlBrandType_t, nvmlComputeMode_t, nvmlDriverModel_t, nvmlEnableState_t, nvmlGpuOperationMode_t,
    nvmlGpuP2PStatus_t, nvmlGpuTopologyLevel_t, nvmlGpuVirtualizationMode_t, nvmlIntNvLinkDeviceType_t,
    nvmlHostVgpuMode_t, nvmlPstates_t, nvmlReturn_t
);

impl<T: Values> Values for Vec<T> {
    fn values(&self) -> Vec<String> {
        self.iter().flat_map(T::values).collect()
    }
}

macro_rules! tuple {
    ($($ty:ident $position:tt),*) => {
        impl<$($ty: Values),*> Values for ($($ty,)*) {
            fn values(&self) -> Vec<String> {
                [$(self.$position.values()),*].concat()
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

/// Words that are already flat.
pub struct Words(pub Vec<String>);

impl Values for Words {
    fn values(&self) -> Vec<String> {
        self.0.clone()
    }
}
