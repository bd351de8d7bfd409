//! From a column's values to an Arrow array.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, StringViewBuilder, UInt32Builder,
};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::error::ArrowError;
use foldhash::HashMapExt;

pub(super) type Built = Result<ArrayRef, ArrowError>;

/// A type other than text that a column can have.
pub(super) trait Plain: Sized + 'static {
    const DATA_TYPE: DataType;
    fn array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef;
}

macro_rules! plain {
    ($($type:ty: $data_type:ident $array:ty,)*) => {$(
        impl Plain for $type {
            const DATA_TYPE: DataType = DataType::$data_type;

            fn array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                let mut builder = <$array>::builder(values.size_hint().0);
                values.for_each(|value| builder.append_option(value));
                Arc::new(builder.finish())
            }
        }
    )*};
}

plain! {
    i64: Int64 Int64Array,
    f64: Float64 Float64Array,
    bool: Boolean BooleanArray,
}

/// For strings that many rows share. The array holds one copy of each, in a buffer of its own: a
/// batch is charged for every buffer that it points into, and must not pin a whole trace.
pub(super) fn shared_text<'a>(values: impl ExactSizeIterator<Item = Option<&'a str>>) -> Built {
    let mut places = foldhash::HashMap::with_capacity(values.len().min(1024));
    let mut distinct = Vec::new();
    let mut indices = UInt32Builder::with_capacity(values.len());
    let mut previous = ((std::ptr::null(), 0), 0);
    for value in values {
        indices.append_option(value.map(|text| {
            // Interned strings are equal where their addresses are.
            let address = (text.as_ptr(), text.len());
            if previous.0 != address {
                let add = || {
                    distinct.push(text);
                    distinct.len() as u32 - 1
                };
                previous = (address, *places.entry(address).or_insert_with(add));
            }
            previous.1
        }));
    }
    let bytes: usize = distinct.iter().map(|text| text.len()).sum();
    let mut builder = StringViewBuilder::with_capacity(distinct.len())
        .with_fixed_block_size(bytes.clamp(1, 1 << 30) as u32);
    distinct.into_iter().for_each(|text| builder.append_value(text));
    take(&builder.finish(), &indices.finish(), None)
}

/// For strings that are each row's own.
pub(super) fn own_text<'a>(values: impl ExactSizeIterator<Item = Option<Cow<'a, str>>>) -> Built {
    let mut builder = StringViewBuilder::with_capacity(values.len());
    values.for_each(|value| builder.append_option(value));
    Ok(Arc::new(builder.finish()))
}
