//! Tells URLs from paths. Both travel as a `Path`, which keeps a URL's text as it is.

use std::io;
use std::path::{Path, PathBuf};

use object_store::path::Path as Key;
use url::Url;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Cloud {
    S3,
    Gs,
    Az,
}

impl Cloud {
    pub fn variables_prefix(self) -> &'static str {
        match self {
            Self::S3 => "AWS_",
            Self::Gs => "GOOGLE_",
            Self::Az => "AZURE_",
        }
    }
}

/// An object, or a prefix of objects. `?`, `#` and `%` are characters of its key like any other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(super) cloud: Cloud,
    pub(super) bucket: String,
    pub(super) key: Key,
}

fn scheme_of(path: &Path) -> Option<(&str, &str)> {
    path.to_str()?.split_once("://")
}

pub(crate) fn is_link(path: &Path) -> bool {
    let is_http = |scheme: &str| ["http", "https"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
    scheme_of(path).is_some_and(|(scheme, _)| is_http(scheme))
}

/// Whether it is a link, or lies in a bucket.
pub(crate) fn is_url(path: &Path) -> bool {
    is_link(path) || scheme_of(path).is_some_and(|(scheme, _)| scheme.parse::<Cloud>().is_ok())
}

/// One spelling that holds in any directory.
pub(crate) fn absolute(path: &Path) -> io::Result<PathBuf> {
    if is_url(path) { Ok(path.to_owned()) } else { std::path::absolute(path) }
}

/// A link without its user, password and query, which may be a signature.
pub(crate) fn without_secrets(path: &Path) -> PathBuf {
    let Some((scheme, rest)) = scheme_of(path).filter(|_| is_link(path)) else {
        return path.to_owned();
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let host_end = rest.find('/').unwrap_or(rest.len());
    let host_start = rest[..host_end].rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..]).into()
}

impl Address {
    /// `None` for a path of this machine, and for a link.
    pub fn parse(path: &Path) -> Result<Option<Self>> {
        let Some((scheme, rest)) = scheme_of(path) else { return Ok(None) };
        let Ok(cloud) = scheme.parse() else { return Ok(None) };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_in_name = |sign: char| sign.is_ascii_alphanumeric() || "-._".contains(sign);
        if bucket.is_empty() || !bucket.chars().all(is_in_name) {
            let shown = format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default());
            return Err(Error::in_file(Path::new(&shown), "this is no bucket's name")
                .advise(format!("write {cloud}://BUCKET/KEY; credentials go in the environment")));
        }
        let key = Key::parse(key).map_err(|_| {
            Error::in_file(path, "a key has no empty part, `.`, `..` or control character")
        })?;
        Ok(Some(Self { cloud, bucket: bucket.to_owned(), key }))
    }

    pub(super) fn with_key(&self, key: Key) -> Self {
        Self { key, ..self.clone() }
    }

    pub fn path(&self) -> PathBuf {
        let Self { cloud, bucket, key } = self;
        format!("{cloud}://{bucket}/{key}").trim_end_matches('/').into()
    }

    /// With its key escaped.
    pub fn url(&self) -> Result<Url> {
        let root = format!("{}://{}", self.cloud, self.bucket);
        let mut url = Url::parse(&root).map_err(|error| Error::in_file(&self.path(), error))?;
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(self.key.parts());
        }
        Ok(url)
    }

    /// Whether `other` lies below this prefix, by whole segments.
    pub fn holds(&self, other: &Self) -> bool {
        (self.cloud, &self.bucket) == (other.cloud, &other.bucket)
            && other.key != self.key
            && other.key.prefix_matches(&self.key)
    }
}
