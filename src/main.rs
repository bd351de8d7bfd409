//! The `tracesql` binary.

// It asks for huge pages, and first touches of memory are much of a decode's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tracesql::run()
}
