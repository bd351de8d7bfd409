//! The call stacks of a snapshot, each kept once, and whose memory a stack says it is.

use crate::model::{StrId, Trace, vec_bytes};
use crate::structure::stack_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub file: Option<StrId>,
    pub line: Option<i64>,
    pub name: Option<StrId>,
}

impl Frame {
    fn texts<'a>(&self, trace: &'a Trace) -> [&'a str; 2] {
        [self.file, self.name].map(|id| id.map_or("", |id| trace.string(id)))
    }

    pub fn is_python(&self, trace: &Trace) -> bool {
        let [file, _] = self.texts(trace);
        file.ends_with(".py") || file.starts_with('<')
    }

    fn is_pytorchs(&self, trace: &Trace) -> bool {
        let file = self.texts(trace)[0].replace('\\', "/");
        file.contains("site-packages/torch/") || file.contains("dist-packages/torch/")
    }

    /// The `X` of `torch::autograd::generated::X::apply(`.
    fn autograd_node<'a>(&self, trace: &'a Trace) -> Option<&'a str> {
        let name = self.texts(trace)[1].strip_prefix("torch::autograd::")?;
        let (node, _) = name.strip_prefix("generated::").unwrap_or(name).split_once("::apply(")?;
        let is_word = node.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_word && !node.is_empty()).then_some(node)
    }

    /// As PyTorch's profiler names a Python call.
    fn shown(&self, trace: &Trace) -> String {
        let [file, name] = self.texts(trace);
        match self.line {
            Some(line) => format!("{file}({line}): {name}"),
            None => format!("{file}: {name}"),
        }
    }
}

/// Stacks are numbered from 1, and 0 is the empty one.
#[derive(Debug, Default)]
pub struct Stacks {
    pub(super) frames: Vec<Frame>,
    /// The places in `frames` of one stack after another.
    pub(super) members: Vec<u32>,
    /// Where in `members` each stack ends.
    pub(super) ends: Vec<usize>,
}

impl Stacks {
    fn members(&self, stack: u32) -> &[u32] {
        let end_of = |stack: u32| stack.checked_sub(1).map_or(0, |place| self.ends[place as usize]);
        &self.members[end_of(stack.saturating_sub(1))..end_of(stack)]
    }

    pub fn depth(&self, stack: u32) -> usize {
        self.members(stack).len()
    }

    /// The innermost frame is at depth 0.
    pub fn frame(&self, stack: u32, depth: usize) -> &Frame {
        &self.frames[self.members(stack)[depth] as usize]
    }

    fn all(&self, stack: u32) -> impl Iterator<Item = &Frame> {
        self.members(stack).iter().map(|&frame| &self.frames[frame as usize])
    }

    /// The innermost Python frame outside PyTorch, else the innermost one, else the autograd node:
    /// the backward pass has no Python frames.
    pub fn owner(&self, stack: u32, trace: &Trace) -> Option<String> {
        let python = || self.all(stack).filter(|frame| frame.is_python(trace));
        let frame = python().find(|frame| !frame.is_pytorchs(trace)).or_else(|| python().next());
        let node = || self.all(stack).find_map(|frame| frame.autograd_node(trace));
        frame.map(|frame| frame.shown(trace)).or_else(|| node().map(String::from))
    }

    /// The Python frames, outermost first.
    pub fn text(&self, stack: u32, trace: &Trace) -> Option<String> {
        let mut python = self.all(stack).filter(|frame| frame.is_python(trace)).peekable();
        python.peek()?;
        Some(stack_text(python.map(|frame| frame.shown(trace).into()), usize::MAX))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        vec_bytes(&self.frames) + vec_bytes(&self.members) + vec_bytes(&self.ends)
    }
}
