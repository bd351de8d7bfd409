//! Makes a table of rows that another program holds.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, RecordBatchReader, make_array,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::arrow::error::ArrowError;
use datafusion::catalog::MemTable;
use datafusion::common::scalar::copy_array_data;

use super::Session;
use crate::error::{Error, Result};
use crate::script::is_word_part;

/// An operator is charged for a whole batch, however few of its rows it keeps.
const BATCH_ROWS: usize = 8192;

impl Session {
    /// As `CREATE OR REPLACE TABLE`: the rows are copied, and count against the memory limit.
    #[doc(hidden)]
    pub fn register_rows(&self, name: &str, rows: impl RecordBatchReader) -> Result<(), Error> {
        let failed =
            |cause: &dyn ToString| Error::input(format!("the table {name}: {}", cause.to_string()));
        let mut fields: Vec<Field> = Vec::new();
        for field in rows.schema().fields() {
            if fields.iter().any(|earlier| earlier.name() == field.name()) {
                let cause = format!("two columns are named {}", field.name());
                return Err(failed(&cause).advise("give one another name"));
            }
            // Its values are stored as others, such as a month as a number.
            if let Some(extension) = field.extension_type_name().filter(|&it| it != "arrow.json") {
                let cause = format!("the column {} has the type {extension}", field.name());
                return Err(failed(&cause).advise("cast it to text, a number or a time"));
            }
            fields.push(Field::new(field.name(), kept_type(field.data_type()), true));
        }
        let (schema, mut kept) = (Arc::new(Schema::new(fields)), Vec::new());
        for batch in rows {
            let batch = batch.map_err(|error| failed(&error))?;
            for column in batch.columns() {
                column.to_data().validate_full().map_err(|error| failed(&error))?;
            }
            for start in (0..batch.num_rows()).step_by(BATCH_ROWS) {
                let count = BATCH_ROWS.min(batch.num_rows() - start);
                let columns = batch.columns().iter().map(|it| copied(&it.slice(start, count)));
                let options = RecordBatchOptions::new().with_row_count(Some(count));
                let copy = columns.collect::<Result<_, _>>().and_then(|columns| {
                    RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)
                });
                let copy = copy.map_err(|error| failed(&error))?;
                self.engine.store.hold_in_table(&copy)?;
                kept.push(copy);
            }
        }
        let table = MemTable::try_new(schema, vec![kept]).map_err(|error| failed(&error))?;
        // As SQL reads a name that needs no quotes.
        let name =
            if name.chars().all(is_word_part) { name.to_ascii_lowercase() } else { name.into() };
        self.register_table(&name, Arc::new(table))
    }
}

/// Text has the one type that it has in our tables, and categories become their values.
fn kept_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => kept_type(values),
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        other => other.clone(),
    }
}

fn copied(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let column = cast(column, &kept_type(column.data_type()))?;
    let data = column.as_string_view_opt().map_or(column.to_data(), |text| text.gc().into_data());
    Ok(make_array(copy_array_data(&data)))
}
