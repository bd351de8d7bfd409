//! Turns DataFusion's errors into a few lines for the user, with the place and the likely fix.

use std::ops::Range;

use datafusion::arrow::error::ArrowError;
use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};
use tracesql_udfs::AssertionFailed;

use super::catalog::BuiltIn;
use super::size::MAX_PARSER_DEPTH;
use super::syntax::SqlDialect;
use super::user::IN_THE_VIEW;
use super::{Engine, advice};
use crate::error::{Error, ErrorKind, nearest};
use crate::relations::RELATION_FUNCTIONS;
use crate::tables::TABLE_FUNCTIONS;

const MAX_LINES: usize = 4;
const MAX_CHARACTERS: usize = 400;

impl Engine {
    /// `sql` is the statement that failed, or empty if the error has no place in one.
    pub fn to_user_error(&self, error: DataFusionError, sql: &str) -> Error {
        let Some(view) = innermost_view(&error) else { return self.reworded(&error, sql) };
        let error = self.reworded(&error, "");
        Error { message: format!("{view}: {}", error.message), ..error }
    }

    fn reworded(&self, error: &DataFusionError, sql: &str) -> Error {
        let about = |name: &str, message: String, candidates: Vec<String>| {
            let advice =
                nearest(name, candidates).map(|candidate| format!("did you mean {candidate}?"));
            Error { advice, place: place_of_word(sql, name), ..Error::new(message) }
        };
        let root = error.find_root();
        let message = root.message();
        let quoted = message.split('\'').nth(1).unwrap_or_default();
        if let Some((error, word)) =
            advice::reworded(&message).filter(|_| !matches!(root, DataFusionError::External(_)))
        {
            return Error { place: place_of_word(sql, word), ..error };
        }
        match root {
            DataFusionError::External(_) => {
                let ours = runtime_error(root);
                let parameter = ours.message.split('\'').nth(1);
                let parameter = parameter.filter(|word| word.starts_with('$'));
                Error { place: parameter.and_then(|word| place_of_word(sql, word)), ..ours }
            }
            DataFusionError::SQL(inner, _) => syntax_error(inner, sql),
            DataFusionError::SchemaError(inner, _) => match &**inner {
                SchemaError::FieldNotFound { field, valid_fields } => {
                    let names = valid_fields.iter().map(|column| column.name.clone()).collect();
                    let mut error = about(
                        &field.name,
                        format!("there is no column {}", field.flat_name()),
                        names,
                    );
                    if sql.contains(&format!("\"{}\"", field.name)) && field.relation.is_none() {
                        let quotes = "text goes in single quotes; double quotes are for names";
                        let guess = error.advice.map(|guess| format!("{guess} If not: "));
                        error.advice = Some(guess.unwrap_or_default() + quotes);
                    }
                    error.advice.get_or_insert(".schema TABLE lists the columns".into());
                    error
                }
                SchemaError::AmbiguousReference { field } => about(
                    &field.name,
                    format!("the column {} is in more than one table", field.name),
                    Vec::new(),
                )
                .advise(format!("write TABLE.{}", field.name)),
                other => Error::new(shortened(&other.to_string())),
            },
            DataFusionError::Plan(_)
                if message.starts_with("table '") && message.ends_with("not found") =>
            {
                let name = quoted.rsplit('.').next().unwrap_or_default();
                let names = BuiltIn::names().map(String::from).chain(self.user_tables()).collect();
                let mut error = about(name, format!("there is no table or view {name}"), names);
                error.advice.get_or_insert(".tables lists them".into());
                error
            }
            DataFusionError::Plan(_)
                if message.starts_with("Invalid function")
                    || message.starts_with("table function") =>
            {
                let error =
                    about(quoted, format!("there is no function {quoted}"), self.function_names());
                Error {
                    advice: advice::for_function(quoted).map(String::from).or(error.advice.clone()),
                    ..error
                }
            }
            _ => runtime_error(root),
        }
    }

    /// The names of all public functions, sorted.
    pub fn function_names(&self) -> Vec<String> {
        let state = self.context.state_ref();
        let state = state.read();
        let names = state
            .scalar_functions()
            .keys()
            .chain(state.aggregate_functions().keys())
            .chain(state.window_functions().keys());
        let table_functions = TABLE_FUNCTIONS
            .iter()
            .chain(&RELATION_FUNCTIONS)
            .filter_map(|(call, _)| call.split('(').next());
        let spellings = super::spellings().filter_map(|(call, _)| call.split('(').next());
        let mut names: Vec<_> = names
            .map(String::as_str)
            .chain(table_functions)
            .chain(spellings)
            .filter(|name| !name.starts_with('_'))
            .map(String::from)
            .chain(self.functions.names())
            .collect();
        names.sort();
        names.dedup();
        names
    }
}

/// The words that name the user's view in which the error arose.
fn innermost_view(error: &DataFusionError) -> Option<&str> {
    match error {
        DataFusionError::Context(context, inner) => innermost_view(inner)
            .or(Some(&**context).filter(|words| words.starts_with(IN_THE_VIEW))),
        _ => None,
    }
}

/// For the errors of a query that has started, which have no place in its text.
fn runtime_error(error: &DataFusionError) -> Error {
    let root = error.find_root();
    let message = root.message();
    match root {
        DataFusionError::External(inner) if inner.is::<AssertionFailed>() => {
            Error::with_kind(ErrorKind::Assertion, inner)
        }
        DataFusionError::External(inner) => {
            inner.downcast_ref().cloned().unwrap_or_else(|| Error::new(inner))
        }
        _ if let Some(ours) = Error::among_causes(root) => ours,
        DataFusionError::ResourcesExhausted(_) => Error::new(
            "the query needs more memory than the limit leaves for joins, sorts and groups",
        )
        .advise(
            "raise --memory-limit, filter on trace_id or kind, select fewer columns, \
                 or let joins spill: SET datafusion.optimizer.prefer_hash_join = false",
        ),
        DataFusionError::ArrowError(inner, _) if matches!(**inner, ArrowError::DivideByZero) => {
            Error::new("division by zero").advise("divide by nullif(x, 0) to get NULL")
        }
        DataFusionError::NotImplemented(_) => {
            Error::new(format!("not supported: {}", shortened(&message)))
        }
        _ => Error::new(shortened(&message)),
    }
}

fn syntax_error(error: &ParserError, sql: &str) -> Error {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return Error::new(format!(
            "the statement is too deep: the limit is {MAX_PARSER_DEPTH} levels"
        ));
    };
    let (text, location) = text.rsplit_once(" at Line: ").unwrap_or((text, ""));
    let location = location
        .split_once(", Column: ")
        .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
    let start = location.map_or(sql.trim_end().len(), |location| offset_of(sql, location));
    let length = text
        .rsplit_once("found: ")
        .map(|(_, found)| found)
        .filter(|found| sql[start..].starts_with(found))
        .map_or(0, str::len);
    let text = text
        .replace("Expected: ", "expected ")
        .replace("found: EOF", "found the end")
        .replace("found: ", "found ");
    Error {
        place: Some(start..start + length),
        ..Error::new(format!("syntax error: {}", shortened(&text)))
    }
}

fn offset_of(sql: &str, location: Location) -> usize {
    let line_start: usize = sql
        .split_inclusive('\n')
        .take((location.line as usize).saturating_sub(1))
        .map(str::len)
        .sum();
    line_start
        + sql[line_start..]
            .chars()
            .take((location.column as usize).saturating_sub(1))
            .map(char::len_utf8)
            .sum::<usize>()
}

/// The first name or parameter spelt like `word`, outside strings and comments.
fn place_of_word(sql: &str, word: &str) -> Option<Range<usize>> {
    let tokens = Tokenizer::new(&SqlDialect, sql).tokenize_with_location().ok()?;
    let found = tokens.into_iter().find(|token| match &token.token {
        Token::Word(name) => name.value.eq_ignore_ascii_case(word),
        Token::Placeholder(name) => name == word,
        _ => false,
    })?;
    Some(offset_of(sql, found.span.start)..offset_of(sql, found.span.end))
}

/// The message without the parser's debug tree, requests for bug reports, and long lists of signatures.
fn shortened(message: &str) -> String {
    let end = ["This issue was likely caused", " { ", "(Subquery", "\nbacktrace"]
        .iter()
        .filter_map(|noise| message.find(noise))
        .min();
    let lines: Vec<_> =
        message[..end.unwrap_or(message.len())].lines().map(str::trim).take(MAX_LINES).collect();
    let text = advice::with_sql_types(&lines.join("\n  "));
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.trim_end().to_owned(),
    }
}
