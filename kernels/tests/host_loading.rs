//! Loading kernels, on a simulator that is given libraries. Each is a module of the current context.

use std::ffi::{CStr, c_uint, c_void};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cuda_sim::{Card, Simulator};
use kernels::cuda_driver::Context;
use kernels::cuda_driver::sys::driver::{self, CUmodule, CUresult};
use kernels::cuda_driver::sys::{Symbol, SymbolSource};
use kernels::{FusedShape, Images, Kernels};

/// The kernel of each library that was loaded.
static LOADED: Mutex<Vec<String>> = Mutex::new(Vec::new());
static UNLOADED: AtomicUsize = AtomicUsize::new(0);
static REFUSES: AtomicBool = AtomicBool::new(false);

type Options = *mut c_void;

unsafe extern "C" fn load(
    library: *mut CUmodule,
    code: *const c_void,
    _: Options,
    _: Options,
    _: c_uint,
    _: Options,
    _: Options,
    _: c_uint,
) -> CUresult {
    if REFUSES.load(Relaxed) {
        return CUresult::CUDA_ERROR_NOT_SUPPORTED;
    }
    // SAFETY: the caller passes PTX, and a handle to write.
    unsafe {
        let kernels = cuda_ptx::signatures(CStr::from_ptr(code.cast()).to_str().unwrap()).unwrap();
        LOADED.lock().unwrap().push(Vec::from_iter(kernels.into_iter().map(|kernel| kernel.name)).join(" "));
        driver::api().unwrap().cuModuleLoadData(library, code).unwrap()
    }
}

unsafe extern "C" fn module(module: *mut CUmodule, library: CUmodule) -> CUresult {
    // SAFETY: the caller passes a handle to write.
    unsafe { module.write(library) };
    CUresult::CUDA_SUCCESS
}

unsafe extern "C" fn unload(library: CUmodule) -> CUresult {
    UNLOADED.fetch_add(1, Relaxed);
    // SAFETY: the simulator checks its handles.
    unsafe { driver::api().unwrap().cuModuleUnload(library).unwrap() }
}

#[derive(Debug)]
struct WithLibraries;

// SAFETY: ours have the signatures of the functions that they stand for, and the rest are the simulator's.
unsafe impl SymbolSource for WithLibraries {
    fn resolve(&self, symbol: &Symbol) -> Option<NonNull<c_void>> {
        match symbol.name() {
            "cuLibraryLoadData" => NonNull::new(load as *mut c_void),
            "cuLibraryGetModule" => NonNull::new(module as *mut c_void),
            "cuLibraryUnload" => NonNull::new(unload as *mut c_void),
            _ => Simulator.resolve(symbol),
        }
    }

    fn location(&self) -> String {
        "the simulator, with libraries".into()
    }
}

/// The kernels that `work` loads, sorted.
fn loaded_by(work: impl FnOnce()) -> Vec<String> {
    let before = LOADED.lock().unwrap().len();
    work();
    let mut names = LOADED.lock().unwrap()[before..].to_vec();
    names.sort();
    names
}

#[test]
fn kernels_are_loaded_singly_once_and_ahead_of_their_use() {
    driver::install(WithLibraries).unwrap();
    let gpu = Context::new(0).unwrap();
    let stream = gpu.stream().unwrap();
    let pixels = stream.to_device(&[7_u16; 64]).unwrap();
    let measure =
        |kernels: &Kernels| drop(kernels.levels(&stream, &Images::new(&pixels, [8, 8, 1]).unwrap()).unwrap());

    let kernels = Kernels::new(&gpu);
    assert!(loaded_by(|| kernels.preload::<u16, f32>(1)).is_empty());
    assert_eq!(loaded_by(|| measure(&kernels)), ["levels", "moments_u16"]);
    assert_eq!(loaded_by(|| kernels.preload::<u16, f32>(3)).len(), 3);

    let ahead = Kernels::new(&gpu);
    let names = loaded_by(|| ahead.preload::<u16, f32>(64));
    assert!(names.contains(&"window_u16_f32".into()), "{names:?}");
    assert!(!names.iter().any(|name| name.contains("u8") || name.contains("f64")), "{names:?}");
    // Rows of 64 have 8 points to a thread, and columns of 256 have 16.
    let names = loaded_by(|| ahead.preload_fused::<u16>(FusedShape::holding([64, 256, 1]).unwrap(), 64, 64));
    let has = |name: &str| names.contains(&format!("fused_{name}"));
    assert_eq!(["rows_8", "columns_16", "rows_16", "columns_8"].map(has), [true, true, false, false]);
    assert!(loaded_by(|| measure(&ahead)).is_empty());

    drop((kernels, ahead));
    assert_eq!(UNLOADED.load(Relaxed), LOADED.lock().unwrap().len());

    REFUSES.store(true, Relaxed);
    measure(&Kernels::new(&gpu));
    assert_eq!(Card::first().calls("cuModuleLoadDataEx"), 2);
}
