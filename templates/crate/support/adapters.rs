//! The macro that makes the C function of an adapter.

/// The loader's `Adapter` for a C function of this signature. A refused call returns `$failure`.
macro_rules! adapter {
    (fn($($parameter:ident: $type:ty),* $(,)?) -> $returns:ty, $failure:expr $(,)?) => {{
        static ADAPTER: Adapter = Adapter::new(adapt as *const c_void, forward, $failure);

        unsafe extern "C" fn adapt($(mut $parameter: $type),*) -> $returns {
            // SAFETY: an adapter's types are plain data, for which zeros are a value.
            unsafe {
                let mut result: $returns = core::mem::zeroed();
                ADAPTER.call(&[$(&raw mut $parameter as *mut u8),*], &raw mut result as *mut u8);
                result
            }
        }

        unsafe fn forward(function: *mut c_void, arguments: &[*mut u8], result: *mut u8) {
            let &[$($parameter),*] = arguments else { return };
            // SAFETY: these are the addresses that `adapt` passed, and the call table vouches for the signature.
            unsafe {
                let function: unsafe extern "C" fn($($type),*) -> $returns = core::mem::transmute(function);
                *(result as *mut $returns) = function($(($parameter as *mut $type).read()),*);
            }
        }

        &ADAPTER
    }};
}
