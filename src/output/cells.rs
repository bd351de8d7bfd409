//! The values of a column as text, and as JSON.

use std::fmt::Write;
use std::ops::Range;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::error::{Result, arrow_error};

const OPTIONS: FormatOptions<'static> = FormatOptions::new();

enum Values<'a> {
    Number(ArrayFormatter<'a>),
    /// Text that is JSON already: a boolean, or what `->` gave.
    Literal(ArrayFormatter<'a>),
    Text(ArrayFormatter<'a>),
    List(Box<Cells<'a>>, Box<dyn Fn(usize) -> Range<usize> + 'a>),
    Struct(Vec<(&'a str, Cells<'a>)>),
    /// Keys, values and offsets.
    Map(Box<[Cells<'a>; 2]>, &'a [i32]),
}

pub(crate) struct Cells<'a> {
    nulls: Option<NullBuffer>,
    values: Values<'a>,
}

impl<'a> Cells<'a> {
    pub fn of(batch: &'a RecordBatch) -> Result<Vec<Self>> {
        batch
            .schema_ref()
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, array)| Self::new(array, Some(field)))
            .collect()
    }

    fn new(array: &'a ArrayRef, field: Option<&Field>) -> Result<Self> {
        let formatter = || ArrayFormatter::try_new(array, &OPTIONS).map_err(arrow_error);
        let items = |values| Self::new(values, None).map(Box::new);
        let values = match array.data_type() {
            DataType::List(_) => {
                let offsets = array.as_list::<i32>().value_offsets();
                Values::List(
                    items(array.as_list::<i32>().values())?,
                    Box::new(|row| offsets[row] as usize..offsets[row + 1] as usize),
                )
            }
            DataType::LargeList(_) => {
                let offsets = array.as_list::<i64>().value_offsets();
                Values::List(
                    items(array.as_list::<i64>().values())?,
                    Box::new(|row| offsets[row] as usize..offsets[row + 1] as usize),
                )
            }
            &DataType::FixedSizeList(_, size) => Values::List(
                items(array.as_fixed_size_list().values())?,
                Box::new(move |row| row * size as usize..(row + 1) * size as usize),
            ),
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                Values::Struct(
                    members
                        .map(|(field, array)| {
                            Ok((field.name().as_str(), Self::new(array, Some(field))?))
                        })
                        .collect::<Result<_>>()?,
                )
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Values::Map(
                    Box::new([Self::new(map.keys(), None)?, Self::new(map.values(), None)?]),
                    map.value_offsets(),
                )
            }
            DataType::Boolean => Values::Literal(formatter()?),
            number if number.is_numeric() => Values::Number(formatter()?),
            _ if field.and_then(Field::extension_type_name) == Some("arrow.json") => {
                Values::Literal(formatter()?)
            }
            _ => Values::Text(formatter()?),
        };
        Ok(Self { nulls: array.logical_nulls(), values })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn is_number(&self) -> bool {
        matches!(self.values, Values::Number(_))
    }

    /// Adds the value in full; nothing for NULL. Lists and structs are written as JSON.
    pub fn push_text(&self, row: usize, out: &mut String) {
        match &self.values {
            _ if self.is_null(row) => {}
            // Writing to a String cannot fail.
            Values::Number(values) | Values::Literal(values) | Values::Text(values) => {
                write!(out, "{}", values.value(row)).unwrap_or_default()
            }
            _ => self.push_json(row, out),
        }
    }

    pub fn text(&self, row: usize) -> Option<String> {
        let mut text = String::new();
        self.push_text(row, &mut text);
        (!self.is_null(row)).then_some(text)
    }

    pub fn push_json(&self, row: usize, out: &mut String) {
        match &self.values {
            _ if self.is_null(row) => out.push_str("null"),
            Values::Number(_) => {
                let start = out.len();
                self.push_text(row, out);
                // JSON has no NaN and no infinity.
                if !out.ends_with(|last: char| last.is_ascii_digit()) {
                    out.replace_range(start.., "null");
                }
            }
            Values::Literal(_) => self.push_text(row, out),
            Values::Text(_) => push_json_string(&self.text(row).unwrap_or_default(), out),
            Values::List(items, range) => {
                push_joined(['[', ']'], range(row), out, |item, out| items.push_json(item, out))
            }
            Values::Struct(members) => {
                push_object(members.iter().map(|(name, cells)| (*name, cells)), row, out)
            }
            Values::Map(entries, offsets) => {
                push_joined(
                    ['{', '}'],
                    offsets[row] as usize..offsets[row + 1] as usize,
                    out,
                    |entry, out| {
                        push_json_string(&entries[0].text(entry).unwrap_or_default(), out);
                        out.push(':');
                        entries[1].push_json(entry, out);
                    },
                );
            }
        }
    }
}

pub(super) fn push_json_string(text: &str, out: &mut String) {
    // serde_json leaves DEL and the C1 controls raw, and a terminal would obey them.
    for character in serde_json::to_string(text).unwrap_or_default().chars() {
        match character.is_control() {
            true => write!(out, "\\u{:04x}", u32::from(character)).unwrap_or_default(),
            false => out.push(character),
        }
    }
}

pub(super) fn push_object<'a>(
    members: impl Iterator<Item = (&'a str, &'a Cells<'a>)>,
    row: usize,
    out: &mut String,
) {
    push_joined(['{', '}'], members, out, |(name, cells), out| {
        push_json_string(name, out);
        out.push(':');
        cells.push_json(row, out);
    });
}

fn push_joined<T>(
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    out: &mut String,
    push: impl Fn(T, &mut String),
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(',');
        }
        push(item, out);
    }
    out.push(close);
}
