use cuda_ptx::ast::{Initializer, Linkage};
use cuda_ptx::{Signature, Type};

use crate::SAMPLES;

#[test]
fn headers_name_version_and_target() {
    let headers = SAMPLES.map(|text| cuda_ptx::header(text).unwrap());
    assert_eq!(headers.each_ref().map(|header| header.version.to_string()), ["7.8", "8.0", "9.0"]);
    assert!(headers.iter().all(|header| header.architecture() == Some(75) && header.address_size == 64));
    assert_eq!(headers[1].targets, ["sm_75", "debug"]);
}

#[test]
fn parameters_lie_where_the_driver_puts_them() {
    for text in SAMPLES {
        let kernels = cuda_ptx::signatures(text).unwrap();
        let layout = kernels.iter().find(|kernel| kernel.name == "layout").unwrap();
        let places: Vec<_> = layout.params.iter().map(|param| (param.offset, param.size)).collect();
        assert_eq!(places, [(0, 8), (8, 8), (16, 8), (24, 4), (28, 1), (32, 8), (48, 16)]);
        assert_eq!((layout.packed_size(), layout.max_threads), (64, Some([128, 1, 1])));
        assert_eq!(layout.params[5].ty, Type::F64);
        assert!(layout.params[6].is_aggregate && layout.params[6].align == 16);
    }
}

#[test]
fn skipping_bodies_gives_the_same_signatures() {
    for text in SAMPLES {
        let module = cuda_ptx::parse(text).unwrap();
        let full: Result<Vec<_>, _> = module.kernels().map(Signature::of).collect();
        assert_eq!(full, cuda_ptx::signatures(text));
    }
}

#[test]
fn variables_keep_their_initialisers_and_attributes() {
    for text in SAMPLES {
        let module = cuda_ptx::parse(text).unwrap();
        let variable = |name| module.variables.iter().find(|variable| variable.name == name).unwrap();
        let address = &variable("second_counter").initializer;
        assert!(
            matches!(
                address,
                Some(Initializer::Address { name: "counters", offset: 4, is_generic: true, .. })
            ),
            "{address:?}"
        );
        assert_eq!(variable("taps").size(), Some(12));
        assert!(variable("managed_total").is_managed);
        assert_eq!((variable("tile").linkage, variable("tile").size()), (Linkage::Extern, None));
    }
    let old = cuda_ptx::parse(SAMPLES[0]).unwrap();
    for ty in [Type::TexRef, Type::SurfRef] {
        assert!(old.variables.iter().any(|variable| variable.ty == ty));
    }
}

#[test]
fn instructions_know_their_lines() {
    for text in SAMPLES {
        let lines: Vec<_> = text.lines().collect();
        let module = cuda_ptx::parse(text).unwrap();
        let instructions: Vec<_> =
            module.functions.iter().flat_map(|function| function.instructions()).collect();
        assert!(instructions.len() > 80);
        for instruction in instructions {
            assert!(
                lines[instruction.line as usize - 1].contains(&instruction.mnemonic()),
                "{instruction:?}"
            );
        }
    }
}
