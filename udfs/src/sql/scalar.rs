//! Runs a function of one row over Arrow batches. Every scalar function is a [`Function`].

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, ListBuilder, StringViewArray,
    StringViewBuilder, UInt64Array,
};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, exec_err, internal_datafusion_err, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use foldhash::HashMap;

use super::definition::{Definition, Parameter};
use super::row::{Column, Row};

#[derive(Debug)]
pub struct Function {
    pub definition: Definition,
    pub body: Body,
}

/// What a function does with one row, by the type of its result. `None` is NULL.
#[derive(Debug)]
pub enum Body {
    Double(fn(Row) -> Option<f64>),
    Bigint(fn(Row) -> Option<i64>),
    Boolean(fn(Row) -> Option<bool>),
    Text(fn(Row<'_>) -> Option<Cow<'_, str>>),
    SharedText(fn(Row) -> Option<Arc<str>>),
    TextList(fn(Row<'_>) -> Option<Vec<&str>>),
    /// Returns true or fails the query. Volatile, so that the planner neither folds nor moves the
    /// call.
    Check(fn(Row) -> Result<()>),
    /// Takes whole columns, for a function that may fail or whose types vary. The first part gives
    /// the type of the result.
    Columns(fn(&[DataType]) -> DataType, fn(&[ArrayRef]) -> Result<ArrayRef>),
}

impl Body {
    fn return_type(&self, given: &[DataType]) -> DataType {
        match self {
            Self::Columns(return_type, _) => return_type(given),
            Self::Double(_) => DataType::Float64,
            Self::Bigint(_) => DataType::Int64,
            Self::Text(_) | Self::SharedText(_) => DataType::Utf8View,
            Self::TextList(_) => DataType::new_list(DataType::Utf8View, true),
            Self::Boolean(_) | Self::Check(_) => DataType::Boolean,
        }
    }

    fn volatility(&self) -> Volatility {
        match self {
            Self::Check(_) => Volatility::Volatile,
            _ => Volatility::Immutable,
        }
    }

    fn run<'a>(&self, rows: impl Iterator<Item = Row<'a>>) -> Result<ArrayRef> {
        Ok(match self {
            Self::Double(body) => Arc::new(Float64Array::from_iter(rows.map(body))),
            Self::Bigint(body) => Arc::new(Int64Array::from_iter(rows.map(body))),
            Self::Boolean(body) => Arc::new(BooleanArray::from_iter(rows.map(body))),
            Self::Text(body) => Arc::new(StringViewArray::from_iter(rows.map(body))),
            Self::SharedText(body) => Arc::new(StringViewArray::from_iter(rows.map(body))),
            Self::TextList(body) => {
                let mut lists = ListBuilder::new(StringViewBuilder::new());
                lists.extend(rows.map(|row| Some(body(row)?.into_iter().map(Some))));
                Arc::new(lists.finish())
            }
            Self::Columns(..) => return internal_err!("a function of columns was given rows"),
            Self::Check(body) => {
                let passed = rows.map(|row| body(row).map(|()| Some(true)));
                Arc::new(passed.collect::<Result<BooleanArray>>()?)
            }
        })
    }
}

impl Function {
    pub fn to_udf(&'static self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::from(Udf {
            function: self,
            signature: Signature::user_defined(self.body.volatility()),
            documentation: OnceLock::new(),
        }))
    }

    fn evaluate(&self, arrays: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        if let Body::Columns(_, body) = self.body {
            return body(arrays);
        }
        let name = self.definition.name();
        let columns: Option<Vec<_>> = arrays.iter().map(Column::of).collect();
        let columns =
            &columns.ok_or_else(|| internal_datafusion_err!("{name}: uncoerced argument"))?;
        self.reject_negative_dimensions(columns)?;

        let row = |index| Row { columns, index };
        let rows = (0..row_count).map(row);
        let (firsts, slots) = match columns.as_slice() {
            // Names are interned, so comparing Arrow's 16-byte views finds repeats without reading
            // the text.
            [Column::Text(text)] => {
                distinct(rows.map(|row| text.is_valid(row.index).then(|| text.views()[row.index])))
            }
            // Op arguments are not interned, but every step of a run repeats them.
            [Column::Text(_), Column::Text(_), Column::Text(_), Column::Text(_)] => {
                distinct(rows.map(|row| [0, 1, 2, 3].map(|position| row.text(position))))
            }
            _ => return self.body.run(rows),
        };
        Ok(take(&self.body.run(firsts.into_iter().map(row))?, &slots, None)?)
    }

    fn reject_negative_dimensions(&self, columns: &[Column]) -> Result<()> {
        for (parameter, column) in self.definition.parameters.iter().zip(columns) {
            if let (Parameter::Dimension, Column::Number(values)) = (parameter, column)
                && let Some(value) = values.iter().flatten().find(|&value| value < 0.0)
            {
                let name = self.definition.name();
                return exec_err!("{name}: a dimension cannot be negative, found {value}");
            }
        }
        Ok(())
    }
}

/// Returns the first row of each distinct key, and for every row its key's index in that list.
fn distinct<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> (Vec<usize>, UInt64Array) {
    let mut slot_by_key =
        HashMap::with_capacity_and_hasher(keys.size_hint().0.min(1024), Default::default());
    let mut firsts = Vec::new();
    let slots = keys.enumerate().map(|(index, key)| {
        *slot_by_key.entry(key).or_insert_with(|| {
            firsts.push(index);
            firsts.len() as u64 - 1
        })
    });
    let slots = UInt64Array::from_iter_values(slots);
    (firsts, slots)
}

#[derive(Debug)]
struct Udf {
    function: &'static Function,
    signature: Signature,
    documentation: OnceLock<Documentation>,
}

impl PartialEq for Udf {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Udf {}

impl Hash for Udf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl ScalarUDFImpl for Udf {
    fn name(&self) -> &str {
        self.function.definition.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.function.definition.coerce(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(self.function.body.return_type(given))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(self.documentation.get_or_init(|| self.function.definition.documentation()))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = self.signature.volatility == Volatility::Immutable
            && call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let row_count = if is_constant { 1 } else { call.number_rows };
        let arrays = call.args.into_iter().map(|arg| arg.into_array(row_count));
        let result = self.function.evaluate(&arrays.collect::<Result<Vec<_>>>()?, row_count)?;
        Ok(if is_constant {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}
