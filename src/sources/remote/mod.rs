//! Traces, tables and outputs in object stores, and files behind links.

mod address;
mod bucket;
mod copies;
mod failure;
mod guarded;
mod link;
mod listing;
mod network;
mod reading;
#[cfg(test)]
mod tests;
mod upload;

pub(crate) use address::{Address, absolute, is_link, is_url, without_secrets};
pub(crate) use bucket::Stores;
pub(crate) use copies::Copies;
pub(crate) use link::download_link;
pub(crate) use listing::{Entry, Listing};
pub(crate) use network::Network;
pub(crate) use reading::Reading;
pub(crate) use upload::{Upload, abort_uploads};
