//! Checking a launch, and queuing it.

use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use cuda_ptx::Signature;
use cuda_sys::driver::{
    CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_END,
    CUDA_KERNEL_NODE_PARAMS, CUlaunchConfig,
};

use super::cluster::Grouping;
use super::function::volume;
use super::running::Running;
use crate::Finding;
use crate::driver::codes::*;
use crate::driver::{Call, Id, Result, Work, lock, require};
use crate::exec::Launch;

/// The blocks, the threads and the bytes of dynamic shared memory.
type Shape = ([u32; 3], [u32; 3], usize);

/// The arguments of a launch as one buffer.
///
/// # Safety
/// `listed` and `extra` are as `cuLaunchKernel` requires for this kernel.
unsafe fn pack(
    signature: &Signature,
    listed: *mut *mut c_void,
    mut extra: *mut *mut c_void,
) -> Result<Vec<u8>> {
    let mut packed = vec![0; signature.packed_size()];
    require(listed.is_null() || extra.is_null(), INVALID_VALUE)?;
    // SAFETY: the caller's contract.
    unsafe {
        if !listed.is_null() {
            for (index, param) in signature.params.iter().enumerate() {
                let value = listed.add(index).read();
                require(!value.is_null(), INVALID_VALUE)?;
                packed[param.offset..][..param.size]
                    .copy_from_slice(slice::from_raw_parts(value.cast(), param.size));
            }
            return Ok(packed);
        }
        let (mut buffer, mut len) = (std::ptr::null_mut(), 0);
        while !extra.is_null() && extra.read() != CU_LAUNCH_PARAM_END {
            match (extra.read(), extra.add(1).read()) {
                (key, value) if key == CU_LAUNCH_PARAM_BUFFER_POINTER => buffer = value,
                (key, value) if key == CU_LAUNCH_PARAM_BUFFER_SIZE && !value.is_null() => {
                    len = value.cast::<usize>().read()
                }
                _ => return Err(INVALID_VALUE),
            }
            extra = extra.add(2);
        }
        require(len <= packed.len(), LAUNCH_OUT_OF_RESOURCES)?;
        if !packed.is_empty() {
            require(!buffer.is_null() && len > 0, INVALID_VALUE)?;
            packed[..len].copy_from_slice(slice::from_raw_parts(buffer.cast(), len));
        }
    }
    Ok(packed)
}

pub(in crate::driver) fn cuLaunchKernel(
    call: &mut Call,
    id: Id,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Id,
    listed: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result {
    let shape = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], dynamic_shared as usize);
    // SAFETY: the C contract.
    unsafe { queue(call, (id, stream), shape, Grouping::default(), [listed, extra]) }
}

pub(in crate::driver) fn cuLaunchCooperativeKernel(
    call: &mut Call,
    id: Id,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Id,
    listed: *mut *mut c_void,
) -> Result {
    let shape = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], dynamic_shared as usize);
    let grouping = Grouping { is_cooperative: true, cluster: None };
    // SAFETY: the C contract.
    unsafe { queue(call, (id, stream), shape, grouping, [listed, std::ptr::null_mut()]) }
}

/// # Safety
/// As [`pack`].
unsafe fn queue(
    call: &mut Call,
    (id, stream): (Id, Id),
    shape: Shape,
    grouping: Grouping,
    [listed, extra]: [*mut *mut c_void; 2],
) -> Result {
    let (stream, context) = call.stream(stream)?;
    let is_recorded = call.is_capturing(stream);
    // SAFETY: the caller's contract.
    let params = |signature: &Signature| unsafe { pack(signature, listed, extra) };
    let work = prepare(call, (id, context), shape, grouping, params, is_recorded)?;
    call.enqueue(stream, work).map(drop)
}

/// The launch of a graph's node. It is kept, since the node gets its attributes after it is added.
#[derive(Clone)]
pub(in crate::driver) struct NodeLaunch {
    function: Id,
    shape: Shape,
    params: Vec<u8>,
    pub grouping: Grouping,
}

impl NodeLaunch {
    pub fn new(call: &mut Call, raw: &CUDA_KERNEL_NODE_PARAMS, grouping: Grouping) -> Result<Self> {
        let (grid, block) =
            ([raw.gridDimX, raw.gridDimY, raw.gridDimZ], [raw.blockDimX, raw.blockDimY, raw.blockDimZ]);
        let function = Id::of(raw.func);
        // SAFETY: the C contract.
        let params =
            unsafe { pack(&call.function(function)?.0.kernel().signature, raw.kernelParams, raw.extra) }?;
        Ok(Self { function, shape: (grid, block, raw.sharedMemBytes as usize), params, grouping })
    }

    pub fn work(&self, call: &mut Call, context: Id) -> Result<Work> {
        prepare(call, (self.function, context), self.shape, self.grouping, |_| Ok(self.params.clone()), true)
    }
}

/// Checks a launch of a function in a context, and gives its work.
fn prepare(
    call: &mut Call,
    (id, context): (Id, Id),
    (grid, block, dynamic_shared): Shape,
    grouping: Grouping,
    params: impl FnOnce(&Signature) -> Result<Vec<u8>>,
    is_recorded: bool,
) -> Result<Work> {
    let (function, limits) = call.function(id)?;
    require(function.context == context, INVALID_HANDLE)?;
    let grid_limits = ["MAX_GRID_DIM_X", "MAX_GRID_DIM_Y", "MAX_GRID_DIM_Z"];
    let block_limits = ["MAX_BLOCK_DIM_X", "MAX_BLOCK_DIM_Y", "MAX_BLOCK_DIM_Z"];
    for (len, limit) in grid.into_iter().zip(grid_limits).chain(block.into_iter().zip(block_limits)) {
        require((1..=limits.limit(limit)).contains(&(len as usize)), INVALID_VALUE)?;
    }
    let signature = &function.kernel().signature;
    require(volume(block) <= function.max_threads(limits), INVALID_VALUE)?;
    require(signature.required_threads.is_none_or(|required| required == block), INVALID_VALUE)?;
    require(dynamic_shared <= function.max_dynamic_shared, INVALID_VALUE)?;
    let params = params(signature)?;

    let (program, kernel, module) = (Arc::clone(&function.program), function.index, function.module);
    let Grouping { is_cooperative, cluster } =
        grouping.resolve(call, id, grid, volume(block), dynamic_shared)?;
    let device = call.enter(context)?;
    call.live_context(context)?.services.add(program.kernels[kernel].services);
    let module = call.modules.find(module)?;
    let variables: Vec<_> = module.variables.iter().map(|block| block.address).collect();
    let bound: Vec<_> =
        module.references.iter().map(|id| Some((*id, call.references.get(id)?.view()?))).collect();
    // What a captured kernel reads through a reference is undefined.
    require(bound.iter().all(Option::is_none) || !is_recorded, NOT_SUPPORTED)?;
    let mut work = Work::new(move |turn| {
        let references: Vec<_> =
            bound.iter().map(|each| each.as_ref().map_or(0, |(id, _)| id.0 as u64)).collect();
        let (params, variables, references) = (&*params, &*variables, &*references);
        let running = Running::new(turn, bound.iter().flatten().cloned().collect());
        let run = |workspace| {
            let launch = Launch {
                kernel,
                grid,
                block,
                cluster,
                workspace,
                dynamic_shared,
                params,
                variables,
                references,
            };
            let count = program.run(&launch, &running).map_err(Finding::Kernel)?;
            lock().devices[device].f64_instructions += count;
            Ok(())
        };
        if is_cooperative { running.with_workspace(device, |address| run(Some(address))) } else { run(None) }
    });
    work.clusters = Some(grouping.cluster.unwrap_or_default());
    Ok(work)
}

pub(in crate::driver) fn cuLaunchKernelEx(
    call: &mut Call,
    config: &CUlaunchConfig,
    id: Id,
    listed: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result {
    let CUlaunchConfig { gridDimX: x, gridDimY: y, gridDimZ: z, blockDimX, blockDimY, blockDimZ, .. } =
        *config;
    let shape = ([x, y, z], [blockDimX, blockDimY, blockDimZ], config.sharedMemBytes as usize);
    // SAFETY: the C contract.
    unsafe { queue(call, (id, Id::of(config.hStream)), shape, Grouping::of(config)?, [listed, extra]) }
}
