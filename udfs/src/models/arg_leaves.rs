//! The leaves of `args`, under the keys that Perfetto gives them, such as `args.dims[0][1]`.

use std::fmt::Write;

use jiter::{Jiter, JiterResult, Peek};

/// As deep as the readers let a record nest. Anything deeper is passed over.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaf<'a> {
    Null,
    Bool(bool),
    /// As it is written.
    Number(&'a str),
    Text(&'a str),
}

impl<'a> Leaf<'a> {
    /// A truth is 0 or 1, as in Perfetto.
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Null => None,
            Self::Bool(truth) => Some(if truth { "1" } else { "0" }),
            Self::Number(text) | Self::Text(text) => Some(text),
        }
    }
}

/// What sorts of value stand under a key. Those of several leaves are put together with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArgSorts(pub i64);

impl ArgSorts {
    const NUMBER: i64 = 1;
    const TEXT: i64 = 2;
    /// A number that BIGINT cannot hold, be it in quotes.
    const FRACTION: i64 = 4;
    pub const ALL: Self = Self(7);

    pub(crate) fn of(leaf: Leaf<'_>) -> Self {
        let Some(text) = leaf.text() else { return Self::default() };
        let is_fraction = text.parse::<i64>().is_err() && text.parse::<f64>().is_ok();
        let sort = match leaf {
            Leaf::Text(_) => Self::TEXT,
            // An address beyond BIGINT keeps its digits only as text.
            _ if is_fraction && text.bytes().all(|byte| byte.is_ascii_digit()) => Self::ALL.0,
            _ => Self::NUMBER,
        };
        Self(sort | if is_fraction { Self::FRACTION } else { 0 })
    }

    pub fn has_number(self) -> bool {
        self.0 & Self::NUMBER != 0
    }

    pub fn has_text(self) -> bool {
        self.0 & Self::TEXT != 0
    }

    pub fn has_fraction(self) -> bool {
        self.0 & Self::FRACTION != 0
    }
}

/// Gives `visit` the key, the key without indices and the value of each leaf.
pub fn for_each_leaf(arg_set: &str, visit: impl FnMut(&str, &str, Leaf<'_>)) {
    walk(arg_set, |_| true, visit);
}

/// What `read` makes of the first leaf under `key`.
pub fn leaf_at<T>(arg_set: &str, key: &str, mut read: impl FnMut(Leaf<'_>) -> T) -> Option<T> {
    let mut found = None;
    let visit = |path: &str, _: &str, leaf: Leaf<'_>| {
        if found.is_none() && path == key {
            found = Some(read(leaf));
        }
    };
    walk(arg_set, |path| key.starts_with(path), visit);
    found
}

/// `arg_set` is JSON, after a trace's number and a colon. Keys start with `args`, or with `debug` if
/// that word comes first, as they do for the annotations of a Perfetto protobuf. Bare JSON has
/// whichever start is wanted. Faulty JSON ends the walk.
fn walk(arg_set: &str, is_wanted: impl Fn(&str) -> bool, visit: impl FnMut(&str, &str, Leaf<'_>)) {
    let (root, json) =
        match arg_set.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(':') {
            Some(set) => set.strip_prefix("debug").map_or(("args", set), |json| ("debug", json)),
            None => (if is_wanted("args") { "args" } else { "debug" }, arg_set),
        };
    let mut parser = Jiter::new(json.as_bytes());
    let mut walker = Walker { key: root.into(), flat_key: root.into(), is_wanted, visit };
    let _ = parser.peek().and_then(|first| walker.value(&mut parser, first, 0));
}

struct Walker<W, V> {
    key: String,
    flat_key: String,
    /// Whether to look at or below a key.
    is_wanted: W,
    visit: V,
}

impl<W: Fn(&str) -> bool, V: FnMut(&str, &str, Leaf<'_>)> Walker<W, V> {
    fn value(&mut self, parser: &mut Jiter<'_>, first: Peek, depth: usize) -> JiterResult<()> {
        let leaf = match first {
            _ if depth > MAX_DEPTH || !(self.is_wanted)(&self.key) => {
                return parser.known_skip(first);
            }
            Peek::Object => return self.members(parser, depth),
            Peek::Array => return self.items(parser, depth),
            Peek::Null => parser.known_null().map(|()| Leaf::Null)?,
            Peek::True | Peek::False => Leaf::Bool(parser.known_bool(first)?),
            Peek::String => Leaf::Text(parser.known_str()?),
            _ => {
                Leaf::Number(str::from_utf8(parser.known_number_bytes(first)?).unwrap_or_default())
            }
        };
        (self.visit)(&self.key, &self.flat_key, leaf);
        Ok(())
    }

    fn members(&mut self, parser: &mut Jiter<'_>, depth: usize) -> JiterResult<()> {
        let (length, flat_length) = (self.key.len(), self.flat_key.len());
        let mut next = parser.known_object()?;
        while let Some(name) = next {
            self.key.extend([".", name]);
            self.flat_key.extend([".", name]);
            let first = parser.peek()?;
            self.value(parser, first, depth + 1)?;
            self.key.truncate(length);
            self.flat_key.truncate(flat_length);
            next = parser.next_key()?;
        }
        Ok(())
    }

    fn items(&mut self, parser: &mut Jiter<'_>, depth: usize) -> JiterResult<()> {
        let (length, mut index, mut next) = (self.key.len(), 0, parser.known_array()?);
        while let Some(first) = next {
            let _ = write!(self.key, "[{index}]");
            self.value(parser, first, depth + 1)?;
            self.key.truncate(length);
            (index, next) = (index + 1u64, parser.array_step()?);
        }
        Ok(())
    }
}
