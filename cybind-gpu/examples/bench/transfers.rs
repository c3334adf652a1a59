//! Uploads and downloads of ordinary host memory.

use cybind_gpu::Context;

use crate::rivals::{Rivals, borrow};
use crate::{Outcome, compare, compare_timed, size, take_turns, time};

fn numbers(bytes: usize) -> Vec<u8> {
    (0..bytes).map(|at| (at % 251) as u8).collect()
}

pub fn run(gpu: &Context) -> Outcome {
    let rivals = Rivals::new(gpu)?;
    let Rivals { ours, theirs, .. } = &rivals;
    // The largest comes first, so that the others are those of a program whose staging is set up.
    let sizes = [(256 << 20, 9), (64 << 20, 15), (16 << 20, 60), (1 << 20, 200), (4 << 10, 1000)];
    for (bytes, rounds) in sizes {
        let (mut host, mut their_host) = (numbers(bytes), numbers(bytes));
        let (mut buffer, mut their_buffer) = (ours.zeros(bytes)?, theirs.alloc_zeros(bytes)?);
        let row = |what: &str, ours: &mut dyn FnMut() -> Outcome, cudarc: &mut dyn FnMut() -> Outcome| {
            compare(&what.replace("N", &size(bytes)), rounds, 1, &mut [("ours", ours), ("cudarc", cudarc)])
        };
        row(
            "Upload N from a Vec, and synchronize",
            &mut || Ok(ours.upload_into(&host, &mut buffer).and_then(|()| ours.synchronize())?),
            &mut || {
                Ok(theirs.memcpy_htod(&their_host, &mut their_buffer).and_then(|()| theirs.synchronize())?)
            },
        )?;
        host.fill(0);
        row("Download N into a slice", &mut || Ok(ours.download_into(&buffer, &mut host)?), &mut || {
            Ok(theirs.memcpy_dtoh(&their_buffer, &mut their_host).and_then(|()| theirs.synchronize())?)
        })?;
        assert!(host == their_host);
        row("Download N into a new Vec", &mut || Ok(ours.download(&buffer).map(drop)?), &mut || {
            Ok(theirs.clone_dtoh(&their_buffer).and_then(|_| theirs.synchronize())?)
        })?;
    }
    first_uploads(&rivals)
}

/// What a short program sees. A borrowed context has staging of its own, which is not set up yet.
fn first_uploads(Rivals { ours, theirs, .. }: &Rivals) -> Outcome {
    for bytes in [16 << 20, 128 << 20, 256 << 20] {
        let (host, gpu) = (numbers(bytes), ours.context());
        let (mut buffer, mut their_buffer) = (ours.zeros(bytes)?, theirs.alloc_zeros(bytes)?);
        let mut fresh = || {
            // SAFETY: the clone keeps the context alive.
            let stream = borrow(&unsafe { Context::borrow_raw(gpu.as_raw(), gpu.clone())? }, theirs)?;
            let time = time(|| stream.upload_into(&host, &mut buffer))?;
            // The buffer lets go of the other stream, and so of its context.
            ours.fill(&mut buffer, 0).and_then(|()| ours.synchronize())?;
            Ok(time)
        };
        let mut cudarc =
            || Ok(time(|| theirs.memcpy_htod(&host, &mut their_buffer).and_then(|()| theirs.synchronize()))?);
        let title = format!("A context's first upload, of {}", size(bytes));
        compare_timed(&title, 5, &mut [("ours", &mut fresh), ("cudarc", &mut cudarc)])?;
    }
    Ok(())
}

/// Times staging under several [limits](cybind_gpu::Limits).
pub fn compare_limits(gpu: &Context) -> Outcome {
    let (stream, mut limits) = (gpu.stream()?, gpu.limits());
    let mut host = numbers(256 << 20);
    let mut buffer = stream.upload(&host)?;
    for (threads, mebibytes) in [(1, 0), (4, 10), (8, 10), (8, 20), (8, 40), (12, 30)] {
        (limits.staging_threads, limits.staging_memory) = (threads, mebibytes << 20);
        gpu.set_limits(limits)?;
        let title = format!("Staging with {threads} threads and {mebibytes} MiB");
        let names = ["256 MiB up", "256 MiB down", "16 MiB up", "16 MiB down", "4 MiB up", "4 MiB down"];
        take_turns(&title, 7, &names, |index| {
            let part = ..[256 << 20, 16 << 20, 4 << 20][index / 2];
            Ok(time(|| match index % 2 {
                0 => stream.upload_into(&host[part], buffer.slice_mut(part)?),
                _ => stream.download_into(buffer.slice(part)?, &mut host[part]),
            })?)
        })?;
    }
    Ok(())
}
