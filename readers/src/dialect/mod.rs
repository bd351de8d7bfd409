//! Dialects: how one producer's names map onto kinds. Each is a small TOML file; the built-in ones
//! are in `dialects/`, in the form that users also write.

mod category;
mod classify;
mod layout;
mod pattern;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;
use toml::Spanned;

use crate::model::{Family, Kind};
pub use category::kernel_category;
use category::{Category, CategorySection};
pub(crate) use classify::{Classifier, Subject, kernel_kind};
pub(crate) use layout::{DeviceSource, Nesting, Placement, ascend};
use pattern::{Patterns, Texts};

/// The built-in dialects, in the order in which they are tried.
static BUILT_IN: LazyLock<[(Family, Dialect); 9]> = LazyLock::new(|| {
    [
        (Family::Torch, include_str!("../../dialects/torch.toml")),
        (Family::Clang, include_str!("../../dialects/clang.toml")),
        (Family::Lld, include_str!("../../dialects/lld.toml")),
        (Family::Xla, include_str!("../../dialects/xla.toml")),
        (Family::Flex, include_str!("../../dialects/flex.toml")),
        (Family::Rocprof, include_str!("../../dialects/rocprof.toml")),
        (Family::Generic, include_str!("../../dialects/generic.toml")),
        // Never recognised: their formats name them, and give the kinds.
        (Family::Nsys, "name = 'nsys'"),
        (Family::Ncu, "name = 'ncu'"),
    ]
    .map(|(family, text)| (family, Dialect::parse(text).expect("built-in dialects are tested")))
});

static KERNEL_NAMES: LazyLock<Dialect> = LazyLock::new(|| {
    Dialect::parse(include_str!("../../dialects/kernel_names.toml"))
        .expect("built-in dialects are tested")
});

impl Family {
    pub(crate) fn dialect(self) -> &'static Dialect {
        &BUILT_IN[self as usize].1
    }

    /// The keys of `args` by which a trace may be recognised.
    pub(crate) fn telling_keys() -> impl Iterator<Item = &'static String> {
        let signs = BUILT_IN.iter().flat_map(|(_, dialect)| &dialect.signs);
        let tests = signs.filter_map(|sign| sign.event.as_ref());
        tests.flat_map(|test| test.any_arg.iter().chain(test.arg_values.iter().map(|(key, _)| key)))
    }

    pub(crate) fn recognize(subject: &Subject<'_>) -> Self {
        let fitting = BUILT_IN.iter().find(|(_, dialect)| dialect.recognizes(subject));
        fitting.map_or(Self::Generic, |(family, _)| *family)
    }
}

/// The recognition and kind rules of one producer.
#[derive(Debug)]
pub struct Dialect {
    pub(crate) name: String,
    text: String,
    /// A trace is of this dialect if any sign shows in it, or if there are no signs.
    signs: Vec<Sign>,
    rules: Vec<Rule>,
    categories: Vec<Category>,
}

#[derive(Debug)]
struct Sign {
    header_keys: Vec<String>,
    event: Option<Test>,
}

#[derive(Debug)]
struct Rule {
    test: Test,
    /// If set, some ancestor's name must match.
    under: Option<Patterns>,
    kind: Kind,
    /// Whether the name may make the kernel a collective, a copy or a fill.
    by_name: bool,
}

/// Conditions on one event, all of which must hold.
#[derive(Debug)]
struct Test {
    cat: Option<Patterns>,
    name: Option<Patterns>,
    not_name: Option<Patterns>,
    process: Option<Patterns>,
    thread: Option<Patterns>,
    /// Unless this is empty, `args` must have one of these keys.
    any_arg: Vec<String>,
    arg_values: Vec<(String, Patterns)>,
}

/// A fault in a dialect file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct DialectError {
    line: usize,
    cause: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DialectFile {
    name: String,
    #[serde(default)]
    recognize: Vec<Spanned<Section>>,
    #[serde(default)]
    rule: Vec<Spanned<Section>>,
    #[serde(default)]
    category: Vec<CategorySection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    kind: Option<Spanned<String>>,
    header: Option<Texts>,
    cat: Option<Texts>,
    name: Option<Texts>,
    not_name: Option<Texts>,
    process: Option<Texts>,
    thread: Option<Texts>,
    has_arg: Option<Texts>,
    #[serde(default)]
    arg: BTreeMap<String, Texts>,
    under: Option<Texts>,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    by_name: bool,
}

/// A fault's place in the text, and its cause.
type Fault = (Range<usize>, String);

impl Dialect {
    pub fn parse(text: &str) -> Result<Self, DialectError> {
        let text = text.trim_start_matches('\u{feff}');
        Self::from_toml(text).map_err(|(place, cause)| DialectError {
            line: 1 + text.bytes().take(place.start).filter(|&byte| byte == b'\n').count(),
            cause,
        })
    }

    /// Whether these top-level keys identify the dialect.
    pub(crate) fn is_told_by(&self, header_keys: &[&str]) -> bool {
        let is_enough = |sign: &Sign| {
            sign.event.is_none()
                && sign.header_keys.iter().all(|key| header_keys.contains(&key.as_str()))
        };
        self.signs.iter().any(is_enough)
    }

    /// The TOML that the dialect was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn from_toml(text: &str) -> Result<Self, Fault> {
        let file: DialectFile = toml::from_str(text)
            .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()))?;
        Ok(Self {
            name: file.name,
            text: text.into(),
            signs: file.recognize.into_iter().map(Sign::new).collect::<Result<_, _>>()?,
            rules: file.rule.into_iter().map(Rule::new).collect::<Result<_, _>>()?,
            categories: file.category.into_iter().map(Category::from).collect(),
        })
    }
}

impl Sign {
    fn new(section: Spanned<Section>) -> Result<Self, Fault> {
        let (place, mut section) = (section.span(), section.into_inner());
        if section.kind.is_some() || section.under.is_some() || section.by_name {
            return Err((
                place,
                "`kind`, `under` and `by_name` belong in a [[rule]], not in [[recognize]]".into(),
            ));
        }
        let header_keys = section.header.take().unwrap_or_default().0;
        let test = Test::new(section);
        let tests_events = test.reads_label() || test.reads_thread() || test.reads_args();
        Ok(Self { header_keys, event: tests_events.then_some(test) })
    }
}

impl Rule {
    fn new(section: Spanned<Section>) -> Result<Self, Fault> {
        let (place, mut section) = (section.span(), section.into_inner());
        if section.header.is_some() {
            return Err((place, "`header` belongs in [[recognize]], not in a [[rule]]".into()));
        }
        let name =
            section.kind.take().ok_or((place.clone(), "this [[rule]] has no `kind`".into()))?;
        let kind: Kind = name.get_ref().parse().map_err(|_| {
            let kinds = Kind::all().map(Kind::name).collect::<Vec<_>>().join(" ");
            (name.span(), format!("unknown kind `{}`; the kinds are {kinds}", name.get_ref()))
        })?;
        let under = section.under.take().map(|texts| Patterns::new(texts, section.ignore_case));
        if under.is_some() && kind.is_on_device() {
            return Err((
                place,
                "`under` cannot give a device kind, which must be known before events are nested"
                    .into(),
            ));
        }
        if section.by_name && kind != Kind::Kernel {
            return Err((place, "`by_name` goes only with the kind `kernel`".into()));
        }
        Ok(Self { by_name: section.by_name, test: Test::new(section), under, kind })
    }
}

impl Test {
    fn new(section: Section) -> Self {
        let patterns = |texts| Patterns::new(texts, section.ignore_case);
        Self {
            cat: section.cat.map(|texts| Patterns::new(texts, true)),
            name: section.name.map(patterns),
            not_name: section.not_name.map(patterns),
            process: section.process.map(patterns),
            thread: section.thread.map(patterns),
            any_arg: section.has_arg.unwrap_or_default().0,
            arg_values: section
                .arg
                .into_iter()
                .map(|(key, texts)| (key, patterns(texts)))
                .collect(),
        }
    }

    fn reads_label(&self) -> bool {
        self.cat.is_some() || self.name.is_some() || self.not_name.is_some()
    }

    fn reads_thread(&self) -> bool {
        self.process.is_some() || self.thread.is_some()
    }

    fn reads_args(&self) -> bool {
        !self.any_arg.is_empty() || !self.arg_values.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_dialects_stand_at_their_familys_place() {
        for (family, _) in BUILT_IN.iter() {
            assert_eq!(family.dialect().name, format!("{family:?}").to_lowercase());
        }
    }

    #[test]
    fn a_fault_is_given_with_its_line() {
        for (text, expected) in [
            ("name = 'x'\n[[rule]]\nkind = 'kernal'", "line 3: unknown kind `kernal`"),
            ("name = 'x'\n[[rule]]\nkind = 'op'\nnmae = 'a'", "line 4: unknown field `nmae`"),
            ("name = 'x'\n\n[[rule]]\nname = 'a'", "line 3: this [[rule]] has no `kind`"),
            ("name = 'x'\n[[rule]]\nkind = 'op'\ncat = 3", "line 4: expected a string or a list"),
            ("name = 'x'\n[[rule]]\nkind = 'op'\nby_name = true", "line 2: `by_name` goes only"),
            ("name = 'x'\n[[category]]\nname = 'a'", "line 2: missing field `category`"),
            ("[[rule]]\nkind = 'op'", "line 1: missing field `name`"),
        ] {
            let message = Dialect::parse(text).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
