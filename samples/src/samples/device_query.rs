//! Lists each device's properties, and asks a kernel whether two of them are true.

use anyhow::Result;
use cuda_driver::{Context, Device, DeviceAttribute, Grid, driver_version};

use crate::check;

const ATTRIBUTES: [(&str, DeviceAttribute); 7] = [
    ("clock, kHz", DeviceAttribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
    ("memory bus, bits", DeviceAttribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
    ("L2 cache, bytes", DeviceAttribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
    ("constant memory, bytes", DeviceAttribute::CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
    ("registers in a block", DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
    ("copy engines", DeviceAttribute::CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
    ("layers of a 2D texture", DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS),
];

pub fn run(_: &Context) -> Result<()> {
    println!("the driver is for CUDA {}", driver_version()?);
    for device in Device::all()? {
        describe(device)?;
        probe(device)?;
    }
    Ok(())
}

fn describe(device: Device) -> Result<()> {
    let limits = device.limits()?;
    let (major, minor) = limits.compute_capability;
    println!("device {}: {}", device.ordinal(), device.name()?);
    println!("  {:26}{major}.{minor}", "compute capability");
    println!("  {:26}{}", "multiprocessors", limits.multiprocessors);
    println!("  {:26}{}", "memory, MiB", limits.total_memory >> 20);
    println!("  {:26}{:?}", "largest grid", limits.max_blocks);
    println!("  {:26}{:?}", "largest block", limits.max_threads);
    println!("  {:26}{}", "shared memory, bytes", limits.max_shared_bytes);
    for (label, attribute) in ATTRIBUTES {
        println!("  {label:26}{}", device.attribute(attribute)?);
    }
    for peer in Device::all()?.into_iter().filter(|&peer| peer != device) {
        println!("  can access device {:<8}{}", peer.ordinal(), device.can_access_peer(peer)?);
    }
    Ok(())
}

fn probe(device: Device) -> Result<()> {
    let warp = device.attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
    let threads = device.attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;

    let gpu = Context::new(device.ordinal())?;
    let stream = gpu.stream()?;
    let probe = gpu.load_ptx(include_str!("../../ptx/device_query.ptx"))?.function("probe")?;
    let mut seen = stream.zeros::<i32>(2)?;
    // SAFETY: the kernel writes two integers.
    unsafe { stream.launch(&probe, Grid::new(1, threads as usize), (&mut seen,)) }?;
    check::equal(&format!("warps of {warp} and blocks of {threads}"), &stream.to_vec(&seen)?, [warp, threads])
}
