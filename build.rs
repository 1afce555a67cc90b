//! Links `goal` at a fixed address on Linux. A hook runs at every tool call, and relocating the program's tables
//! would be a third of its time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, wanted: &str| std::env::var(name).is_ok_and(|value| value.contains(wanted));
    let is_static = is("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is("TARGET", "linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
