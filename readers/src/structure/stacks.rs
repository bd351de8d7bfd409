//! Paths from the root of a tree, each distinct path kept once.

use std::borrow::Cow;

use crate::model::vec_bytes;

/// The text of a stack loses outer frames beyond this, or a deep tree would take quadratic room.
const MAX_STACK_BYTES: usize = 32 << 10;
const SEPARATOR: &str = " > ";

/// A stack is an index into this list, which gives the stack below its last frame, and that frame.
/// A [`Numbering`](super::numbering::Numbering) of such pairs builds the list.
#[derive(Debug)]
pub(super) struct Stacks<F>(pub Vec<(Option<u32>, F)>);

impl<F: Copy> Stacks<F> {
    /// The names of a stack's frames, outermost first.
    pub fn text<'a>(&self, stack: u32, most_frames: usize, name: impl Fn(F) -> &'a str) -> String {
        let stacks = std::iter::successors(Some(stack), |&stack| self.0[stack as usize].0);
        stack_text(stacks.map(|stack| name(self.0[stack as usize].1).into()), most_frames)
    }

    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.0)
    }
}

/// Joins the names of frames, which come innermost first, so that the outermost stands first.
pub(crate) fn stack_text<'a>(
    frames: impl Iterator<Item = Cow<'a, str>>,
    most_frames: usize,
) -> String {
    let (mut names, mut length) = (Vec::new(), 0);
    for name in frames {
        length += name.len() + SEPARATOR.len();
        if length > MAX_STACK_BYTES && !names.is_empty() || names.len() == most_frames {
            names.push("…".into());
            break;
        }
        names.push(name);
    }
    names.reverse();
    names.join(SEPARATOR)
}
