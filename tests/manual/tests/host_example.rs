//! The example of `docs/simulator.md` is a crate of its own, which `.ci/run example` tests.

#[test]
fn the_manual_shows_the_example_crate_as_it_is() {
    let manual = include_str!("../../../docs/simulator.md");
    assert!(manual.contains(include_str!("../../../cuda-sim/example/src/lib.rs")));
}
