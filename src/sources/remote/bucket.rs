//! Opens a bucket with the settings and credentials of this process's environment.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::object_store::{DefaultObjectStoreRegistry, ObjectStoreRegistry};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::SpawnedReqwestConnector;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};
use tonic::codegen::http::Uri;
use url::Url;

use super::address::{Address, Cloud, is_link};
use super::failure::explain;
use super::guarded::Guarded;
use super::network::{Network, PATIENCE, client_options};
use crate::error::{Error, Result};

/// What a bucket is opened with. The variables are part of it, so that a notebook can mend them.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct BucketSettings {
    cloud: Cloud,
    name: String,
    variables: Vec<(String, String)>,
}

impl BucketSettings {
    fn of(address: &Address) -> Self {
        // The builders would also take a stray `TOKEN` or `REGION`.
        let prefix = address.cloud.variables_prefix();
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| name.starts_with(prefix))?;
            Some((
                name.to_lowercase(),
                value.to_str().map(str::trim).filter(|it| !it.is_empty())?.to_owned(),
            ))
        });
        Self { cloud: address.cloud, name: address.bucket.clone(), variables: variables.collect() }
    }

    /// `object_store` panics on a value that cannot stand in a URL or a header.
    fn check(&self, address: &Address) -> Result<()> {
        for (name, value) in &self.variables {
            let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
            let is_url = || {
                is_link(Path::new(value))
                    && Url::parse(value).is_ok()
                    && value.parse::<Uri>().is_ok()
            };
            let is_word =
                || value.chars().all(|sign| sign.is_ascii_alphanumeric() || "-_.".contains(sign));
            let fault = if ends_in(&["_endpoint", "_endpoint_url", "_endpoint_url_s3"]) && !is_url()
            {
                "is no URL that starts with http:// or https://"
            } else if ends_in(&["_region", "_account_name"]) && !is_word()
                || ends_in(&["_key_id", "_token"]) && value.contains(char::is_control)
            {
                "has a character that it cannot have"
            } else {
                continue;
            };
            return Err(Error::in_file(
                &address.path(),
                format!("{} {fault}", name.to_uppercase()),
            ));
        }
        Ok(())
    }

    /// Not `parse_url_opts`, whose stores try a dead endpoint for three minutes.
    fn open(&self, network: &Network) -> object_store::Result<Arc<dyn ObjectStore>> {
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..Default::default() };
        let retry = RetryConfig { backoff, max_retries: 5, retry_timeout: PATIENCE / 2 };
        // The three builders have the same methods, but share no trait.
        macro_rules! build {
            ($builder:ty) => {{
                let builder = <$builder>::new()
                    .with_url(format!("{}://{}", self.cloud, self.name))
                    .with_retry(retry)
                    .with_client_options(client_options())
                    .with_http_connector(SpawnedReqwestConnector::new(network.handle().clone()));
                let known =
                    self.variables.iter().filter_map(|it| Some((it.0.parse().ok()?, &it.1)));
                Arc::new(
                    known.fold(builder, |it, (key, value)| it.with_config(key, value)).build()?,
                )
            }};
        }
        Ok(match self.cloud {
            Cloud::S3 => build!(AmazonS3Builder),
            Cloud::Gs => build!(GoogleCloudStorageBuilder),
            Cloud::Az => build!(MicrosoftAzureBuilder),
        })
    }
}

pub(super) struct Bucket {
    pub store: Arc<Guarded>,
    pub network: &'static Network,
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.store.fmt(f)
    }
}

impl Bucket {
    pub fn of(address: &Address) -> Result<Arc<Self>> {
        Self::opened_with(address, BucketSettings::open)
    }

    pub(super) fn opened_with(
        address: &Address,
        open: impl FnOnce(&BucketSettings, &Network) -> object_store::Result<Arc<dyn ObjectStore>>,
    ) -> Result<Arc<Self>> {
        let (network, settings) = (Network::get()?, BucketSettings::of(address));
        let mut buckets = network.buckets.lock();
        if let Some(bucket) = buckets.get(&settings) {
            return Ok(Arc::clone(bucket));
        }
        settings.check(address)?;
        let store = open(&settings, network).map_err(|error| explain(address, &error))?;
        let bucket = Arc::new(Self { store: Arc::new(Guarded::new(store, address)), network });
        buckets.insert(settings, Arc::clone(&bucket));
        Ok(bucket)
    }
}

/// Gives DataFusion any bucket that a table names.
#[derive(Debug, Default)]
pub(crate) struct Stores(DefaultObjectStoreRegistry);

impl ObjectStoreRegistry for Stores {
    fn register_store(
        &self,
        url: &Url,
        store: Arc<dyn ObjectStore>,
    ) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn get_store(&self, url: &Url) -> datafusion::error::Result<Arc<dyn ObjectStore>> {
        let root = format!("{}://{}", url.scheme(), url.authority());
        match Address::parse(Path::new(&root))? {
            Some(address) => Ok(Arc::clone(&Bucket::of(&address)?.store) as _),
            None => self.0.get_store(url).map_err(|_| {
                let cause = "an external table lies on disk or below s3://, gs:// or az://";
                Error::input(cause).advise("a link can follow FROM").into()
            }),
        }
    }
}
