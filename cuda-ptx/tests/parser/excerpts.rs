use cuda_ptx::excerpt;

use crate::SAMPLES;

const MODULE: &str = r#".version 8.0
.target sm_75
.file 1 "a.cu"
.func inner;
.global .u32 counter, other;
.global .u64 pointer = generic(counter);
.global .u32 idle;
.extern .shared .b8 tile[];
.func outer { call inner; ret; }
.visible .entry first { /* idle } */ call outer; ret; }
.func inner { .reg .u64 %rd; ld.global.u64 %rd, [pointer]; call outer; ret; }
.visible .entry second { .reg .u32 %r; mov.u32 %r, tile; ret; }
"#;

/// The module without the lines of these numbers, from 1.
fn without(left_out: &[usize]) -> Option<String> {
    let lines = MODULE.split_inclusive('\n').zip(1..);
    Some(lines.filter(|(_, number)| !left_out.contains(number)).map(|(line, _)| line).collect())
}

#[test]
fn an_excerpt_has_what_its_kernel_reaches_and_no_more() {
    assert_eq!(excerpt(MODULE, "first"), Ok(without(&[7, 8, 12])));
    assert_eq!(excerpt(MODULE, "second"), Ok(without(&[4, 5, 6, 7, 9, 10, 11])));
}

#[test]
fn only_kernels_are_cut_out() {
    for name in ["outer", "counter", "third", ""] {
        assert_eq!(excerpt(MODULE, name), Ok(None));
    }
    assert!(excerpt(&MODULE[..MODULE.len() - 3], "first").is_err());
}

#[test]
fn compiled_kernels_keep_their_signatures() {
    for text in SAMPLES {
        for kernel in cuda_ptx::signatures(text).unwrap() {
            let cut = excerpt(text, &kernel.name).unwrap().unwrap();
            assert!(cuda_ptx::signatures(&cut).unwrap().contains(&kernel));
            assert_eq!(cut == text, text.contains(".section"), "{}", kernel.name);
        }
    }
}
