//! The SQL files are embedded as folders, in which the compiler would not notice a new one.

fn main() {
    println!("cargo::rerun-if-changed=sql");
}
