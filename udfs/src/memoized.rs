//! The costly text functions behind process-wide caches: the same names recur in every trace of
//! a build and every step of a run. Together the caches hold at most 56 MB.

use std::sync::{Arc, LazyLock};

use crate::cache::Cache;
use crate::models::outline::Outline;
use crate::models::path::normalize_path;
use crate::models::{demangle, kernel_name};

const MB: usize = 1_000_000;

/// One scan of a name, which serves all the template functions.
pub struct Template {
    /// `None` for an unbalanced name.
    pub outline: Option<Outline>,
    pattern: Arc<str>,
}

impl Template {
    fn heap_bytes(self: &Arc<Self>) -> usize {
        let positions = self
            .outline
            .as_ref()
            .map_or(0, |outline| 2 * outline.outer_lists.capacity() + outline.commas.capacity());
        size_of::<Self>() + self.pattern.len() + positions * size_of::<usize>()
    }
}

pub fn template(name: &str) -> Arc<Template> {
    static CACHE: LazyLock<Cache<Arc<Template>>> =
        LazyLock::new(|| Cache::new(32 * MB, Template::heap_bytes));
    CACHE.get_or_compute(name, || {
        let outline = Outline::of(name);
        let pattern = outline.as_ref().map_or(name.into(), |outline| outline.pattern(name));
        Arc::new(Template { outline, pattern: pattern.into() })
    })
}

/// `template_pattern` through the cache of the SQL function.
pub fn memoized_template_pattern(name: &str) -> Arc<str> {
    Arc::clone(&template(name).pattern)
}

/// `template_name` through that cache.
pub fn memoized_template_name(name: &str) -> &str {
    template(name).outline.as_ref().map_or(name, |outline| outline.name(name))
}

pub fn demangle(symbol: &str) -> Arc<str> {
    static CACHE: LazyLock<Cache<Arc<str>>> = LazyLock::new(text_cache);
    CACHE.get_or_compute(symbol, || demangle::demangle(symbol).into())
}

pub fn kernel_name(symbol: &str) -> Arc<str> {
    static CACHE: LazyLock<Cache<Arc<str>>> = LazyLock::new(text_cache);
    CACHE.get_or_compute(symbol, || kernel_name::kernel_name(symbol).into())
}

/// `normalize_path`, for the headers that every unit includes.
pub fn memoized_path(path: &str) -> Arc<str> {
    static CACHE: LazyLock<Cache<Arc<str>>> = LazyLock::new(text_cache);
    CACHE.get_or_compute(path, || normalize_path(path).into())
}

fn text_cache() -> Cache<Arc<str>> {
    Cache::new(8 * MB, |text| text.len())
}
