//! Parquet and Arrow files as a table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::binary::type_union_resolution;
use url::Url;

use super::{Provider, other_columns};
use crate::error::Error;
use crate::sources::Run;
use crate::sources::remote::{Address, is_url, without_secrets};

pub(super) async fn open(
    paths: &[PathBuf],
    format: Arc<dyn FileFormat>,
    state: &SessionState,
    run: &Run,
) -> Result<Provider> {
    // In a bucket, DataFusion cannot find the schema of an Arrow file whose first bytes are padded.
    let is_read_in_ranges = format.get_ext() == "parquet";
    let options = ListingOptions::new(format).with_file_extension("");
    let (mut urls, mut fields) = (Vec::new(), Vec::new());
    for path in paths {
        let (url, path) = (url_of(path, is_read_in_ranges, run)?, &without_secrets(path));
        let schema = options.infer_schema(state, &url).await;
        let schema = schema.map_err(|error| {
            Error::among_causes(&error).unwrap_or_else(|| Error::in_file(path, error.message()))
        })?;
        if urls.is_empty() {
            fields.extend(schema.fields().iter().map(|field| Field::clone(field)));
        } else {
            widen(&mut fields, &schema, path, &paths[0])?;
        }
        urls.push(url);
    }
    let config = ListingTableConfig::new_with_multi_paths(urls)
        .with_listing_options(options)
        .with_schema(Arc::new(Schema::new(fields)));
    Ok(Arc::new(ListingTable::try_new(config)?))
}

/// Not `ListingTableUrl::parse`, which takes brackets in a name for a pattern.
fn url_of(path: &Path, is_read_in_ranges: bool, run: &Run) -> Result<ListingTableUrl> {
    if let Some(address) = Address::parse(path)?.filter(|_| is_read_in_ranges) {
        return ListingTableUrl::try_new(address.url()?, None);
    }
    let path = &if is_url(path) { run.store.copies.of(path, &run.cancel)? } else { path.into() };
    let real_path = path.canonicalize().map_err(|error| Error::in_file(path, error))?;
    let url = Url::from_file_path(real_path).map_err(|()| Error::in_file(path, "not a file"))?;
    ListingTableUrl::try_new(url, None)
}

/// Makes `fields` hold the values of one more file, which must have the same columns.
fn widen(fields: &mut [Field], schema: &Schema, path: &Path, first: &Path) -> Result<(), Error> {
    let is_known = |name: &&String| fields.iter().any(|field| field.name() == *name);
    if let Some(name) = schema.fields().iter().map(|field| field.name()).find(|n| !is_known(n)) {
        return Err(other_columns(path, first, name));
    }
    for field in fields {
        let name = field.name();
        let other = schema.field_with_name(name).map_err(|_| other_columns(path, first, name))?;
        let types = [field.data_type().clone(), other.data_type().clone()];
        let common = type_union_resolution(&types).ok_or_else(|| {
            let cause = format!("the column {name} has another type than in {}", first.display());
            Error::in_file(path, cause).advise("narrow the pattern, or cast and use UNION ALL")
        })?;
        *field = Field::new(name, common, true);
    }
    Ok(())
}
