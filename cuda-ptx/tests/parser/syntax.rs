use cuda_ptx::ast::Constant::{F32, F64, Int};
use cuda_ptx::ast::Operand::{self, *};

const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

fn kernel(body: &str) -> String {
    format!("{HEADER}.entry k() {{\n{body}\n}}")
}

#[track_caller]
fn assert_operand(text: &str, expected: Operand<'_>) {
    let text = kernel(&format!("op {text};"));
    let module = cuda_ptx::parse(&text).unwrap();
    assert_eq!(module.functions[0].instructions().next().unwrap().operands, [expected]);
}

#[test]
fn operands() {
    assert_operand("%tid.x", Component("%tid", "x"));
    assert_operand("[%rd1+-4]", Address(Some("%rd1"), -4));
    assert_operand("[a-4+1]", Address(Some("a"), -3));
    assert_operand("[256]", Address(None, 256));
    assert_operand("table+8", Offset("table", 8));
    assert_operand("table[2]", Element("table", Box::new(Constant(Int(2)))));
    assert_operand("!p", Not("p"));
    assert_operand("{a, _}|p", Pair(Box::new(Vector(vec![Name("a"), Name("_")])), "p"));
    assert_operand("[t, {x}]", Image(vec![Name("t"), Vector(vec![Name("x")])]));
}

#[test]
fn constants() {
    for (text, value) in [
        ("0x1e+1", Int(31)),
        ("017", Int(15)),
        ("0b101U", Int(5)),
        ("-9223372036854775808", Int(i64::MIN)),
        ("1 + 2 * 3 << 1", Int(14)),
        ("-8 >> 1", Int(-4)),
        ("(.u64)-8 >> 60", Int(15)),
        ("1 < 2 ? 10 : 20", Int(10)),
        ("0f3F800000", F32(1f32.to_bits())),
        ("-0d4000000000000000", F64((-2f64).to_bits())),
        ("1.5e-1", F64(0.15f64.to_bits())),
    ] {
        assert_operand(text, Constant(value));
    }
}

#[test]
fn a_pointers_alignment_is_not_the_parameters() {
    let text =
        format!("{HEADER}.entry k(.param .u8 a, .param .u64 .ptr.global.align 64 b) .reqntid 8, 4 {{}}");
    let kernel = cuda_ptx::signatures(&text).unwrap().remove(0);
    assert_eq!((kernel.params[1].offset, kernel.params[1].is_marked_pointer), (8, true));
    assert_eq!(kernel.required_threads, Some([8, 4, 1]));
}

#[test]
fn signatures_pass_over_anything_in_a_body() {
    let text = kernel(".future ¿ \"}\" /* } */ { # } // }") + "\n.entry next() {}\0 not text";
    assert_eq!(cuda_ptx::signatures(&text).unwrap().len(), 2);
    assert_eq!(cuda_ptx::parse(&text).unwrap_err().line(), 5);
}

#[test]
fn text_past_the_limit_is_refused() {
    // Pages of zeros take no memory until they are written.
    let text = String::from_utf8(vec![0; cuda_ptx::MAX_TEXT_LEN + 1]).unwrap();
    assert!(cuda_ptx::parse(&text).unwrap_err().message().contains("the limit is 1073741824"));
}

#[test]
fn errors_give_line_and_cause() {
    for (text, line, message) in [
        ("__global__ void k() {}".to_owned(), 1, "expected `.version`"),
        (kernel("/*\n*/ add.u32 a, , b;"), 6, "expected an operand, found `,`"),
        (kernel("mov.u32 a, 1 / 0;"), 5, "divides by zero"),
        (kernel("mov.u64 a, 99999999999999999999;"), 5, "at most 64 bits"),
        (kernel(".local .align 3 .b8 a[4];"), 5, "not a power of two"),
        (kernel("/* open"), 5, "never closed"),
        (kernel("/* \0\n*/"), 5, "never closed"),
        (kernel(&"{".repeat(100_000)), 5, "limit of 100"),
        (kernel(&format!("op {}", "(-".repeat(100_000))), 5, "limit of 100"),
        (kernel(&format!("op {}", "{".repeat(100_000))), 5, "limit of 100"),
        (format!("{HEADER}.global .b8 a = {}", "{".repeat(100_000)), 4, "limit of 100"),
    ] {
        let error = cuda_ptx::parse(&text).unwrap_err();
        assert!(error.line() == line && error.message().contains(message), "{error}, not {message}");
    }
    let huge = format!("{HEADER}.entry k(.param .b64 a[0x7fffffffffffffff]) {{}}");
    assert!(cuda_ptx::signatures(&huge).unwrap_err().message().contains("no usable size"));
}

#[test]
fn errors_shorten_long_names() {
    let name = "n".repeat(1000);
    for entry in [format!("k(.param .b8 {name}[])"), format!("{name}() .maxntid")] {
        let error = cuda_ptx::signatures(&format!("{HEADER}.entry {entry} {{}}")).unwrap_err();
        assert!(error.message().contains("nnn") && error.message().len() < 200, "{error}");
    }
}
