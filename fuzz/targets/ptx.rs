//! PTX: the syntax tree, the signatures and the analysis must agree, and name lines of the text.

#![no_main]

use cuda_ptx::Signature;
// For its allocator.
use fuzz as _;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let before_nul = text.split('\0').next().unwrap();
    let lines = 1..=before_nul.split('\n').count() as u32;
    let (parsed, signatures) = (cuda_ptx::parse(text), cuda_ptx::signatures(text));
    for error in [parsed.as_ref().err(), signatures.as_ref().err()].into_iter().flatten() {
        assert!(lines.contains(&error.line()) && error.message().len() < 200, "{error}");
    }
    let Ok(module) = parsed else { return };
    assert_eq!(cuda_ptx::parse(before_nul).as_ref(), Ok(&module));
    assert_eq!(cuda_ptx::header(text).as_ref(), Ok(&module.header));
    assert_eq!(signatures, module.kernels().map(Signature::of).collect());

    for signature in signatures.iter().flatten() {
        let mut end = 0;
        for param in &signature.params {
            assert!(param.offset >= end && param.offset.is_multiple_of(param.align));
            end = param.offset + param.size;
        }
        assert_eq!(signature.packed_size(), end);
    }
    for (kernel, used) in module.kernels().zip(cuda_ptx::uses(&module)) {
        assert_eq!((kernel.name, kernel.params.len()), (&*used.name, used.params.len()));
        assert!(used.params.iter().filter_map(|param| param.written_at).all(|line| lines.contains(&line)));
        assert!(used.variables.iter().all(|name| module.variables.iter().any(|known| known.name == name)));
    }
});
