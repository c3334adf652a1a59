//! Buffers that come and go.

use cudarc::driver::PushKernelArg;
use cybind_gpu::Context;

use crate::rivals::{ONE_THREAD, Rivals};
use crate::{Outcome, compare, size};

pub fn run(gpu: &Context) -> Outcome {
    let Rivals { ours, theirs, pause, their_pause } = Rivals::new(gpu)?;
    for (bytes, rounds) in [(4 << 10, 300), (64 << 20, 300), (1 << 30, 50)] {
        let mut zeroed = || -> Outcome {
            drop(ours.zeros::<u8>(bytes)?);
            Ok(ours.synchronize()?)
        };
        let mut cudarc = || -> Outcome {
            drop(theirs.alloc_zeros::<u8>(bytes)?);
            Ok(theirs.synchronize()?)
        };
        let title = format!("Zeroed allocation of {}, free and synchronize", size(bytes));
        compare(&title, rounds, 1, &mut [("ours", &mut zeroed), ("cudarc", &mut cudarc)])?;

        let mut outputs = || -> Outcome {
            for _ in 0..100 {
                // SAFETY: the kernel touches no memory.
                unsafe { ours.launch(&pause).run((&mut ours.uninit::<u8>(bytes)?, 0u64))? };
            }
            Ok(ours.synchronize()?)
        };
        let mut cudarc = || -> Outcome {
            for _ in 0..100 {
                // SAFETY: as above.
                unsafe {
                    let mut output = theirs.alloc::<u8>(bytes)?;
                    theirs.launch_builder(&their_pause).arg(&mut output).arg(&0u64).launch(ONE_THREAD)?
                };
            }
            Ok(theirs.synchronize()?)
        };
        let title = format!("100 times: allocate an output of {}, launch and drop", size(bytes));
        compare(&title, rounds, 1, &mut [("ours", &mut outputs), ("cudarc", &mut cudarc)])?;
    }
    Ok(())
}
