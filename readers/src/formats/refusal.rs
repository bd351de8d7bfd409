//! Says what a file of no known format appears to be, and what the user can do about it.

use std::cell::LazyCell;

use crate::input::{Head, Input};
use crate::problem::{Code, ReadError};

pub(super) fn explain(input: &Input, head: &Head) -> ReadError {
    let text = head.text();
    if text.is_empty() && head.is_whole() {
        return Code::EmptyFile.into();
    }
    let extension = input.path().extension().and_then(|extension| extension.to_str());
    let is_csv = input.path().to_string_lossy().contains(".csv");
    // Only made for a CSV file: every object file of a build tree passes through here.
    let letters = LazyCell::new(|| -> Vec<_> {
        text.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect()
    });
    let has_columns = |names: &[&str]| {
        is_csv && names.iter().all(|name| memchr::memmem::find(&letters, name.as_bytes()).is_some())
    };
    let found = if text.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer; fetch the file with `git lfs pull`"
    } else if text.starts_with(b"NVIDIA Tegra Profiler") || extension == Some("nsys-rep") {
        "an Nsight Systems report, a closed format; export it with `nsys export --type sqlite FILE`"
    } else if matches!(extension, Some("pftrace" | "perfetto-trace")) {
        "no packet of a Perfetto trace at the start of the file; copy or record it again"
    } else if matches!(text, [0x80, 2..=5, ..]) {
        "a pickle that is not from torch.cuda.memory._dump_snapshot(); nothing in it was run"
    } else if text.starts_with(b"==PROF==")
        || text.starts_with(b"==WARNING==")
        || text.starts_with(b"==ERROR==")
    {
        "output of Nsight Compute without a table of launches; record with `ncu -o run` or `ncu --csv --page raw`"
    } else if has_columns(&["nodeid", "agenttype"]) {
        "only rocprofv3's agents; attach the folder that has the run's kernel_trace.csv"
    } else if has_columns(&["correlationid", "starttimestamp"])
        || has_columns(&["countername", "countervalue"])
    {
        "a table like rocprofv3's, with a column missing or renamed; attach the file as it was written"
    } else if has_columns(&["processid", "kernelname", "context"]) {
        "a table like that of `ncu --csv`, but its first columns are not ID and Process ID"
    } else if text.starts_with(b"PK\x03\x04") || text.get(257..262) == Some(b"ustar") {
        "an archive; unpack it and attach the folder"
    } else if text.starts_with(b"<") {
        "a web page or XML; download the raw file"
    } else if matches!(text, [b'{' | b'[', 0, ..] | [0, b'{' | b'[', ..]) {
        "zero bytes between the letters, as in UTF-16 without a byte order mark; save the file as UTF-8"
    } else if is_csv && text.contains(&0) {
        "a zero byte in a CSV file; save the file as UTF-8 text"
    } else if text.starts_with(b"{") {
        "a JSON object without a \"traceEvents\" array"
    } else if text.starts_with(b"[") {
        "an array in which no item has a \"ph\""
    } else {
        "no format that tracesql reads; `tracesql --help` lists them"
    };
    ReadError::new(Code::NotATrace, format!("found {found}"))
}
