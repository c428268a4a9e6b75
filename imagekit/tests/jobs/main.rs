//! What all jobs share: sources and sinks, sample types, and the executor.

#[cfg(feature = "cli")]
mod command;
mod executor;
mod foreign;
mod transforms;
mod types;
mod workload;

use imagekit::Engine;

fn engines() -> [Engine; 2] {
    cuda_sim::select();
    [Engine::cpu(), Engine::gpu(0).unwrap()]
}

/// A texture without repeats, from 0 to 250.
fn texture(y: usize, x: usize) -> u8 {
    ((x * x * 31 + y * y * 17 + x * y * y) % 251) as u8
}
