//! `.ninja_deps`: the files that each compiler reported to have read. Records of paths number the
//! paths, and a record with a list gives an output's inputs by those numbers.

use crate::input::{Head, Input, Window};
use crate::model::{Extension, Feature, Interner, StrId, Trace, vec_bytes};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Problems, ReadError, Result};

const SIGNATURE: &[u8] = b"# ninjadeps\n";
const IS_LIST: u32 = 1 << 31;
/// Ninja's own limit.
const RECORD_BYTES_BELOW: usize = 512 << 10;

#[derive(Debug, Default)]
pub struct BuildDeps {
    /// Indexed by Ninja's number.
    pub paths: Vec<StrId>,
    /// Indexed likewise: the numbers in the path's last list; empty for what is no output.
    pub inputs: Vec<Box<[u32]>>,
    input_count: usize,
}

impl BuildDeps {
    /// As in `traces.format`.
    pub const FORMAT: &str = "ninja-deps";

    /// Returns whether the path is UTF-8, or `None` if the record is damaged. NUL bytes pad a path
    /// to a multiple of four.
    fn add_path(&mut self, record: &[u8], strings: &mut Interner) -> Option<bool> {
        let (padded, check) = record.split_last_chunk()?;
        let padding = padded.iter().rev().take(3).take_while(|&&byte| byte == 0).count();
        let path = &padded[..padded.len() - padding];
        if path.is_empty() || !u32::from_le_bytes(*check) as usize != self.paths.len() {
            return None;
        }
        self.paths.push(strings.intern(&String::from_utf8_lossy(path)));
        self.inputs.push(Box::default());
        Some(str::from_utf8(path).is_ok())
    }

    /// `None` if the record is damaged.
    fn add_list(&mut self, record: &[u8], mtime_words: usize) -> Option<()> {
        let ([output, rest @ ..], []) = record.as_chunks() else { return None };
        let inputs: Box<_> =
            rest.get(mtime_words..)?.iter().copied().map(u32::from_le_bytes).collect();
        if inputs.iter().any(|&input| input as usize >= self.paths.len()) {
            return None;
        }
        let list = self.inputs.get_mut(u32::from_le_bytes(*output) as usize)?;
        self.input_count = self.input_count + inputs.len() - list.len();
        *list = inputs;
        Some(())
    }
}

impl Extension for BuildDeps {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.paths) + vec_bytes(&self.inputs) + self.input_count * size_of::<u32>()
    }
}

pub(super) fn recognize(_: &Input, head: &Head) -> Result<bool> {
    let Some(version) = head.bytes.strip_prefix(SIGNATURE) else { return Ok(false) };
    mtime_words(version).map(|_| true)
}

/// The length of a list's time, in words of four bytes, by the version that starts `bytes`.
fn mtime_words(bytes: &[u8]) -> Result<usize> {
    let cause = match bytes.first_chunk().copied().map(u32::from_le_bytes) {
        Some(3) => return Ok(1),
        Some(4) => return Ok(2),
        Some(version) => format!("is of version {version}, and only 3 and 4 are read"),
        None => "ends before its version".to_owned(),
    };
    let message = format!("Ninja's dependency file {cause}; remove it and build again");
    Err(ReadError::new(Code::NotATrace, message))
}

pub(super) fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let limits = options.limits.per_record();
    let mut window = Window::open(input, &options.limits)?;
    window.skip(SIGNATURE.len() as u64)?;
    let mtime_words = mtime_words(window.peek(4)?)?;
    window.consume(4);
    let (mut deps, mut strings) = (BuildDeps::default(), Interner::default());
    let mut problems = Problems::default();
    let damage = loop {
        limits.checkpoint(deps.heap_bytes() + strings.strings.heap_bytes())?;
        let offset = window.offset();
        let word = match *window.peek(4)? {
            [] => break window.flaw(),
            [a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
            _ => break Some(Code::Truncated),
        };
        let size = (word & !IS_LIST) as usize;
        if size >= RECORD_BYTES_BELOW {
            break Some(Code::BadRecord);
        }
        let Some(record) = window.peek(4 + size)?.get(4..4 + size) else {
            break Some(Code::Truncated);
        };
        let is_text = match word & IS_LIST {
            0 => deps.add_path(record, &mut strings),
            _ => deps.add_list(record, mtime_words).map(|()| true),
        };
        match is_text {
            Some(true) => {}
            Some(false) => problems.report(Code::NotUtf8, offset),
            None => break Some(Code::BadRecord),
        }
        window.consume(4 + size);
    };
    problems.extend(damage.map(|code| match code {
        Code::BadRecord => Problem::saying(
            code,
            Some(window.offset()),
            "a record is damaged, as two Ninjas in one folder leave it, and only those before it \
             are read; build again",
        ),
        _ => Problem::new(code, Some(window.offset())),
    }));
    let mut trace = Trace {
        strings: strings.strings,
        problems: problems.as_slice().to_vec(),
        ..Trace::default()
    };
    trace.info.features |= Feature::BuildDeps;
    trace.store(deps);
    Ok(trace)
}
