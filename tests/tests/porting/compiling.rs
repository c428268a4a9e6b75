//! `KernelLauncher` and the prepared files, from source.

use std::fs;

use cuda_driver::jcuda::{KernelLauncher, prepare_cubin_file, prepare_ptx_file};
use cuda_driver::{Array2d, Compiler, ErrorKind, Program, Sampler, Stream, Target};
use workspace_tests::open;

use crate::{Outcome, refused};

const ANSWER: &str =
    "#include \"answer.h\"\nextern \"C\" __global__ void answer(int* out) { *out = ANSWER; }";

fn answer(stream: &Stream, launcher: &KernelLauncher) -> cuda_driver::Result<i32> {
    let mut out = stream.zeros(1)?;
    // SAFETY: these kernels write one int.
    unsafe { launcher.call((&mut out,)) }?;
    Ok(stream.to_vec(&out)?[0])
}

#[test]
#[ignore = "needs NVRTC"]
fn source_compiles_with_nvccs_arguments() -> Outcome {
    let ((gpu, stream), folder) = (open()?, tempfile::Builder::new().prefix("my headers").tempdir()?);
    fs::write(folder.path().join("answer.h"), "#define ANSWER (TENS * 10 + ONES)")?;
    let folder = folder.path().to_str().unwrap();
    let arguments = [
        "-m64",
        "-arch sm_20",
        "-O3",
        "-I",
        folder,
        "-DTENS=4",
        "-D",
        "ONES=2",
        "--use_fast_math",
        "-use_fast_math",
        "-maxrregcount",
        "32",
        "-std=c++17",
        "-fmad false",
        "-lineinfo",
        "-Xptxas",
        "-v",
        "-U",
        "NONE",
    ];
    assert_eq!(answer(&stream, &KernelLauncher::compile(&gpu, ANSWER, "answer", &arguments)?)?, 42);
    let unknown = KernelLauncher::compile(&gpu, ANSWER, "answer", &["--frobnicate"]).unwrap_err();
    assert!(unknown.to_string().contains("--frobnicate"), "{unknown}");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_template_is_instantiated_by_its_name() -> Outcome {
    let (gpu, stream) = open()?;
    let source = "template <int N> __global__ void answer(int* out) { *out = N; }";
    assert_eq!(answer(&stream, &KernelLauncher::compile(&gpu, source, "answer<7>", &[])?)?, 7);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn an_edited_file_or_header_is_never_stale() -> Outcome {
    let ((gpu, stream), folder) = (open()?, tempfile::tempdir()?);
    let (source, header) = (folder.path().join("answer.v2.cu"), folder.path().join("answer.h"));
    for (text, value, expected) in [(ANSWER, 1, 1), (ANSWER, 2, 2), (&ANSWER.replace("= A", "= -A"), 2, -2)] {
        fs::write(&source, text)?;
        fs::write(&header, format!("#define ANSWER {value}"))?;
        assert_eq!(answer(&stream, &KernelLauncher::create(&gpu, &source, "answer", &[])?)?, expected);
        let ptx = prepare_ptx_file(&source, &[])?;
        assert_eq!(ptx, folder.path().join("answer.v2.ptx"));
        assert_eq!(answer(&stream, &KernelLauncher::load_file(&gpu, ptx, "answer")?)?, expected);
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 3);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_prepared_file_is_left_alone_if_it_is_current_or_compiling_fails() -> Outcome {
    cuda_sim::select();
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("empty.cu");
    fs::write(&source, "extern \"C\" __global__ void empty() {}")?;
    let ptx = prepare_ptx_file(&source, &[])?;
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    fs::File::options().write(true).open(&ptx)?.set_modified(long_ago)?;
    prepare_ptx_file(&source, &[])?;
    fs::write(&source, "__global__ void broken() { missing(); }")?;
    let error = refused(prepare_ptx_file(&source, &[]), ErrorKind::Compile, &["empty.cu", "missing"]);
    assert!(error.log().is_some());
    assert_eq!(fs::metadata(&ptx)?.modified()?, long_ago);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_file_that_cannot_be_written_is_named_and_nothing_is_left() -> Outcome {
    cuda_sim::select();
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("empty.cu"), "extern \"C\" __global__ void empty() {}")?;
    fs::create_dir(folder.path().join("empty.ptx"))?;
    refused(prepare_ptx_file(folder.path().join("empty.cu"), &[]), ErrorKind::Io, &["writing", "empty.ptx"]);
    assert_eq!(fs::read_dir(&folder)?.count(), 2);
    Ok(())
}

#[test]
fn a_source_is_not_replaced_by_its_own_output() {
    cuda_sim::select();
    refused(
        prepare_ptx_file("kernel.ptx", &[]),
        ErrorKind::InvalidInput,
        &["kernel.ptx", "give the .cu file"],
    );
}

#[test]
#[ignore = "needs NVRTC and a GPU"]
fn a_prepared_cubin_runs() -> Outcome {
    let ((gpu, stream), folder) = (open()?, tempfile::tempdir()?);
    fs::write(folder.path().join("answer.cu"), ANSWER)?;
    fs::write(folder.path().join("answer.h"), "")?;
    let cubin = prepare_cubin_file(&gpu, folder.path().join("answer.cu"), &["-DANSWER=5"])?;
    assert_eq!(cubin, folder.path().join("answer.cubin"));
    assert_eq!(answer(&stream, &KernelLauncher::load_file(&gpu, cubin, "answer")?)?, 5);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn an_argument_that_leaves_no_code_prepares_no_file() -> Outcome {
    let ((gpu, _), folder) = (open()?, tempfile::tempdir()?);
    let source = folder.path().join("empty.cu");
    fs::write(&source, "__global__ void empty() {}")?;
    for outcome in [prepare_cubin_file(&gpu, &source, &["-dlto"]), prepare_ptx_file(&source, &["-dlto"])] {
        refused(outcome, ErrorKind::InvalidInput, &["empty.cu", "no code", "-dlto"]);
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 1);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn source_with_a_texture_reference_compiles_unchanged_and_is_checked() -> Outcome {
    let ((gpu, stream), folder) = (open()?, tempfile::tempdir()?);
    let source = folder.path().join("sample.cu");
    fs::write(&source, include_str!("../../cuda/porting_texture.cu"))?;
    let created = KernelLauncher::create(&gpu, &source, "sample", &[])?;
    let prepared = KernelLauncher::load_file(&gpu, prepare_ptx_file(&source, &[])?, "sample")?;
    let floats = Array2d::with_data(&stream, [2, 1], &[1.0_f32, 3.0])?;
    let shorts = Array2d::<u16>::new(&gpu, [2, 1])?;
    for sample in [created, prepared] {
        let (module, mut out) = (sample.module(), stream.zeros::<f32>(1)?);
        refused(
            module.bind_texture("sample", &floats, Sampler::nearest()),
            ErrorKind::NotFound,
            &["kernel", "image"],
        );
        refused(
            module.bind_texture("image", &shorts, Sampler::nearest()),
            ErrorKind::InvalidInput,
            &["u16", "f32"],
        );
        module.bind_texture("image", &floats, Sampler::linear())?;
        // SAFETY: the kernel writes one float.
        unsafe { sample.call((&mut out, 1.0_f32, 0.5_f32)) }?;
        assert_eq!(stream.to_vec(&out)?, [2.0]);
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn newer_source_may_use_the_words_texture_and_surface() -> Outcome {
    let (gpu, stream) = open()?;
    for (declaration, nine) in [
        ("__device__ int texture = 9;", "texture"),
        ("__device__ int surface(int side) { return side * side; }", "surface(3)"),
        ("struct texture { int width; };", "texture{9}.width"),
        ("typedef int surface;", "surface(9)"),
        ("namespace texture { const int width = 9; }", "texture::width"),
        ("template <int N> struct surface { enum { area = N * N }; };", "surface<3>::area"),
    ] {
        let source = format!("{declaration}\n__global__ void answer(int* out) {{ *out = {nine}; }}");
        assert_eq!(answer(&stream, &KernelLauncher::compile(&gpu, &source, "answer", &[])?)?, 9);
    }
    Ok(())
}

/// NVRTC 13 lays a cubin's header out otherwise than the compiler of the committed ones.
#[test]
#[ignore = "needs NVRTC"]
fn a_new_cubin_for_another_architecture_is_named() -> Outcome {
    let (gpu, _) = open()?;
    let other = if gpu.limits().compute_capability.0 == 7 { 80 } else { 75 };
    let compiled =
        Compiler::new()?.compile(&Program::new("__global__ void empty() {}"), Target::Cubin(other))?;
    let outcome = KernelLauncher::load(&gpu, compiled.cubin().unwrap(), "empty");
    refused(outcome, ErrorKind::InvalidModule, &[&format!("a cubin for sm_{other},")]);
    Ok(())
}

/// On a card the launcher runs a cubin, which by itself tells nothing of types or direction.
#[test]
#[ignore = "needs NVRTC"]
fn a_compiled_kernel_gets_every_check_also_from_the_cache() -> Outcome {
    let (gpu, stream) = open()?;
    let (a, mut out) = (stream.full(1, 1.0_f32)?, stream.zeros::<f32>(1)?);
    for _ in 0..2 {
        let add = KernelLauncher::compile(&gpu, include_str!("../../cuda/porting.cu"), "add", &[])?;
        // SAFETY: the kernel's one thread uses the first element of each buffer.
        unsafe {
            refused(add.call((&a, &a, &mut out, 1)), ErrorKind::InvalidInput, &["argument 1", "writes"]);
            refused(add.call((&mut out, &a, &a, 1.0_f32)), ErrorKind::InvalidInput, &["argument 4", "`i32`"]);
            add.call((&mut out, &a, &a, 1))?;
        }
    }
    assert_eq!(stream.to_vec(&out)?, [2.0]);
    Ok(())
}
