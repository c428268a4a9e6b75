//! The parser on compilers' output, on single constructs, and on damaged text.

mod compiled;
mod excerpts;
mod large;
mod mangled;
mod precision;
mod syntax;
mod tensor_maps;

const SAMPLES: [&str; 3] = [
    include_str!("samples/nvrtc11.ptx"),
    include_str!("samples/nvrtc12_debug.ptx"),
    include_str!("samples/nvrtc13_lines.ptx"),
];
