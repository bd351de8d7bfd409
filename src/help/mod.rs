//! What the program tells of itself: `.help`, `.tables`, `.schema`, `.functions`, the banner,
//! completion and the reference page. All come from the same comments.

mod banner;
mod completion;
mod habits;
mod perfetto;
mod reference;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::TableReference;
use datafusion::logical_expr::Documentation;
use tracesql_readers::{Feature, Features, Kind, formats};

use crate::engine::library::{self, VIEWS};
use crate::engine::{BuiltIn, spellings};
use crate::error::{Error, Result, nearest};
pub use crate::output::distinct_names;
pub use crate::output::text::printable;
use crate::output::text::{two_columns, wrapped};
pub(crate) use crate::plot::DEFAULT_ROOFLINE;
use crate::relations::RELATION_FUNCTIONS;
use crate::session::Session;
use crate::session::commands::{COMMANDS, Command};
use crate::session::reports::Report;
use crate::tables::{TABLE_FUNCTIONS, TABLES};
pub(crate) use banner::banner;
pub(crate) use completion::{Vocabulary, highlighted, is_whole_input};
pub(crate) use reference::reference;

const TIPS: &str = "\
A statement ends with a semicolon. Tab completes, Ctrl-R searches the history, Ctrl-C stops a query.
ts and dur are nanoseconds. Integers divide to integers: write dur / 1e3, not dur / 1000.
args->>'key' is text to max and ORDER BY: cast it, as in (args->>'bytes')::BIGINT.
The SQL is DuckDB's: .help sql lists its short forms.";

#[rustfmt::skip]
const FILE_READERS: [(&str, &str); 2] = [
    ("read_csv('path')", "A CSV file, or the files of a pattern, as a table, whatever the name ends in."),
    ("read_parquet('path')", "A Parquet file, or the files of a pattern, as a table, whatever the name ends in."),
];

/// What is written about a built-in table or view.
struct Relation {
    name: &'static str,
    topic: &'static str,
    doc: String,
    columns: Vec<(&'static str, String)>,
    needs: Features,
}

fn relations() -> Vec<Relation> {
    let tables = TABLES.iter().map(|table| {
        let columns =
            table.columns.iter().map(|column| (column.name, column.doc.to_owned())).collect();
        let (doc, needs) = (table.doc.to_owned(), Features::empty());
        Relation { name: table.name, topic: "core", doc, columns, needs }
    });
    let views = VIEWS.iter().map(|view| Relation {
        name: view.name,
        topic: view.topic,
        doc: view.doc(),
        columns: view.columns(),
        needs: view.needs().into_iter().collect(),
    });
    let mut public: Vec<_> =
        tables.chain(views).filter(|relation| !relation.name.starts_with('_')).collect();
    public.sort_by_key(|relation| (relation.topic != "core", relation.topic == perfetto::TOPIC));
    public
}

/// tracesql's own functions: the call, the description and an example.
fn own_functions() -> Vec<(String, String, Option<String>)> {
    let entry = |doc: &Documentation| {
        (doc.syntax_example.clone(), doc.description.clone(), doc.sql_example.clone())
    };
    let scalars = tracesql_udfs::scalar_functions()
        .into_iter()
        .chain(
            tracesql_udfs::duckdb_functions().filter(|function| !function.name().starts_with('_')),
        )
        .chain([tracesql_udfs::kernel_category_function(tracesql_readers::kernel_category)])
        .filter_map(|function| function.documentation().map(entry));
    let aggregates = tracesql_udfs::aggregate_functions()
        .into_iter()
        .chain(tracesql_udfs::duckdb_aggregates())
        .filter(|function| !function.name().starts_with('_'))
        .filter_map(|function| function.documentation().map(entry));
    scalars
        .chain(aggregates)
        .chain(spellings().map(|(call, doc)| (call.into(), doc.into(), None)))
        .chain(TABLE_FUNCTIONS.map(|(call, doc)| (call.into(), doc.into(), None)))
        .chain(FILE_READERS.map(|(call, doc)| (call.into(), doc.into(), None)))
        .chain(RELATION_FUNCTIONS.map(|(call, doc)| (call.into(), doc.into(), None)))
        .collect()
}

/// What a dot command that only tells something prints; `None` for any other.
pub fn answer(session: &Session, command: &str, argument: &str) -> Result<Option<String>, Error> {
    Ok(Some(match command {
        ".help" => explain(session, argument)?,
        ".tables" => tables(session),
        ".schema" => schema(session, argument, true)?,
        ".functions" => functions(session, argument),
        _ => return Ok(None),
    }))
}

fn first_sentence(text: &str) -> &str {
    text.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

/// Views that need what no attached trace has are only named.
fn tables(session: &Session) -> String {
    let (relations, attached) = (relations(), &session.engine.attached);
    let are_all_read = attached.traces().iter().all(|file| file.summary().is_some());
    let features = attached.features().filter(|_| are_all_read);
    // Views that advise against graphs have rows all the same.
    let features = features.map_or(Features::all(), |features| features | Feature::EagerTime);
    let topic = |topic: &[Relation]| {
        if topic[0].topic == perfetto::TOPIC {
            return perfetto::names("views", topic.iter().map(|relation| relation.name));
        }
        let (useful, empty): (Vec<&Relation>, Vec<&Relation>) =
            topic.iter().partition(|relation| features.is_superset(relation.needs));
        let empty: Vec<_> = empty.iter().map(|relation| relation.name).collect();
        let empty = (!empty.is_empty()).then(|| {
            format!("  {:22} {}\n", "(not in these traces)", wrapped(&empty.join(", "), 25))
        });
        let lines = useful.iter().map(|relation| {
            format!("  {:22} {}\n", relation.name, wrapped(first_sentence(&relation.doc), 25))
        });
        format!("{}\n{}", topic[0].topic, lines.chain(empty).collect::<String>())
    };
    let own: String =
        session.engine.user_tables().iter().map(|name| format!("  {name}\n")).collect();
    relations
        .chunk_by(|a, b| a.topic == b.topic)
        .map(topic)
        .chain((!own.is_empty()).then(|| format!("yours\n{own}")))
        .collect()
}

fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Int64 => "BIGINT".into(),
        DataType::Float64 => "DOUBLE".into(),
        DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8 => "TEXT".into(),
        DataType::List(item) => type_name(item.data_type()) + "[]",
        other => other.to_string().to_uppercase(),
    }
}

/// The name, type and description of each column, and the SQL of a view.
type Described = (Vec<[String; 3]>, Option<String>);

fn describe(session: &Session, name: &str, relation: Option<&Relation>) -> Result<Described> {
    let table = TableReference::bare(name);
    let provider =
        session.on_engine("", |engine| async move { engine.context.table_provider(table).await });
    let provider = session.threads.block_on(provider)?;
    let doc = |name: &str| {
        relation
            .into_iter()
            .flat_map(|relation| &relation.columns)
            .find(|(column, _)| *column == name)
            .map(|(_, doc)| doc.clone())
    };
    let schema = provider.schema();
    let columns = schema.fields().iter().map(|field| {
        [field.name().clone(), type_name(field.data_type()), doc(field.name()).unwrap_or_default()]
    });
    Ok((columns.collect(), provider.get_table_definition().map(String::from)))
}

fn unknown(what: &str, name: &str, candidates: Vec<String>, list: &str) -> Error {
    let advice =
        nearest(name, candidates).map_or(list.to_owned(), |name| format!("did you mean {name}?"));
    Error::new(format!("there is no {what} {name}")).advise(advice)
}

fn table_names(session: &Session) -> Vec<String> {
    BuiltIn::names().map(String::from).chain(session.engine.user_tables()).collect()
}

fn schema(session: &Session, name: &str, with_sql: bool) -> Result<String> {
    let name = if name.contains('.') || table_names(session).iter().any(|known| known == name) {
        name.to_owned()
    } else {
        name.to_lowercase()
    };
    let is_private =
        library::view(&name).is_some() || TABLES.iter().any(|table| table.name == name);
    if !name.contains('.') && !is_private && !table_names(session).contains(&name) {
        return Err(unknown("table or view", &name, table_names(session), ".tables lists them"));
    }
    let relation = relations()
        .into_iter()
        .find(|relation| relation.name == name && !session.engine.user_tables().contains(&name));
    let (columns, sql) = describe(session, &name, relation.as_ref())?;
    let width = columns.iter().map(|[name, ..]| name.chars().count()).max().unwrap_or(0).min(100);
    let columns = two_columns(
        columns.iter().map(|[name, data_type, doc]| (format!("{name:width$}  {data_type}"), doc)),
    );
    let heading =
        relation.map_or(name.clone(), |relation| wrapped(&format!("{name}: {}", relation.doc), 0));
    Ok(format!(
        "{heading}\n\n{columns}{}",
        sql.filter(|_| with_sql).map(|sql| format!("\n{sql};")).unwrap_or_default()
    ))
}

fn documentation(session: &Session, name: &str) -> Option<Documentation> {
    let state = session.engine.context.state();
    let scalar = || state.scalar_functions().get(name)?.documentation();
    let aggregate = || state.aggregate_functions().get(name)?.documentation();
    scalar()
        .or_else(aggregate)
        .or_else(|| state.window_functions().get(name)?.documentation())
        .cloned()
}

fn functions(session: &Session, text: &str) -> String {
    if text.is_empty() {
        let own = own_functions();
        let list = two_columns(own.iter().map(|(call, doc, _)| {
            (call.split('(').next().unwrap_or_default(), first_sentence(doc))
        }));
        return list
            + "\n"
            + &perfetto::names("functions", perfetto::function_names())
            + "\nDataFusion's functions and the json_get family are there too: .functions TEXT finds them.";
    }
    let names = session
        .engine
        .function_names()
        .into_iter()
        .filter(|name| name.contains(&text.to_lowercase()));
    let doc = |name: &str| {
        let spelling = spellings().find(|(call, _)| call.split('(').next() == Some(name));
        let doc = spelling.map(|(_, doc)| doc.into());
        let doc = doc.or_else(|| Some(documentation(session, name)?.description));
        first_sentence(&doc.unwrap_or_default()).to_owned()
    };
    Some(two_columns(names.map(|name| (name.clone(), doc(&name)))))
        .filter(|list| !list.is_empty())
        .unwrap_or(format!("No function's name holds {text}."))
}

/// The help on every command, table, column, function and report of that name.
fn explain(session: &Session, name: &str) -> Result<String> {
    if name.is_empty() {
        return Ok(format!(
            "{}\n{TIPS}",
            two_columns(COMMANDS.iter().map(|command| (command.usage, command.doc)))
        ));
    }
    let name = name.trim_end_matches("()").to_lowercase();
    let mut parts = Vec::new();
    parts.extend(
        Command::named(&format!(".{}", name.trim_start_matches('.')))
            .map(|command| two_columns([(command.usage, command.doc)].into_iter())),
    );
    if table_names(session).contains(&name) {
        parts.push(schema(session, &name, false)?);
    }
    let mut own = own_functions().into_iter().chain(perfetto::functions());
    let own = own.find(|(call, ..)| call.split('(').next() == Some(&name));
    let function = own.or_else(|| {
        documentation(session, &name).map(|doc| (doc.syntax_example, doc.description, None))
    });
    match function {
        Some((call, doc, example)) => parts.push(format!(
            "{call}\n  {}\n  {}\n",
            wrapped(&doc, 2),
            example.unwrap_or_default()
        )),
        None if session.engine.function_names().contains(&name) => {
            parts.push(undocumented_function(&name))
        }
        None => {}
    }
    match name.as_str() {
        "kind" | "kinds" | "events.kind" => {
            parts.push(two_columns(Kind::all().map(|kind| (kind.name(), kind.meaning()))));
        }
        "sql" | "duckdb" | "syntax" => parts.push(two_columns(habits::HABITS.into_iter())),
        "op_family" | "op_flops" | "op_bytes" => parts.push(cost_models()),
        _ => {}
    }
    let (table, column) = name.rsplit_once('.').unwrap_or(("", &name));
    let relations = relations();
    let columns = relations
        .iter()
        .filter(|relation| table.is_empty() && !name.starts_with('.') || relation.name == table)
        .flat_map(|relation| {
            relation
                .columns
                .iter()
                .filter(|(name, _)| *name == column)
                .map(|(name, doc)| (format!("{}.{name}", relation.name), doc))
        });
    parts.push(two_columns(columns));
    parts.extend(
        Report::named(&name)
            .ok()
            .map(|report| format!("The report {name}:\n\n{}", report.text))
            .filter(|_| parts.concat().is_empty()),
    );
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        let columns = relations
            .iter()
            .flat_map(|relation| &relation.columns)
            .map(|(name, _)| name.to_string());
        let names = columns
            .chain(COMMANDS.iter().map(|command| command.name().into()))
            .chain(table_names(session))
            .chain(session.engine.function_names());
        return Err(unknown(
            "command, table, column or function",
            &name,
            names.collect(),
            ".help, .tables and .functions list them",
        ));
    }
    Ok(parts.join("\n"))
}

fn undocumented_function(name: &str) -> String {
    match name.starts_with("json_") {
        true => format!(
            "{name}(json, key, ...)\n  Follows keys and list positions, or a path: json_get_int(args, 'dims', 0) or (args, '$.dims[0]').\n  NULL if the value is missing or of another type.\n"
        ),
        false => format!("{name} is a function without a description.\n"),
    }
}

fn cost_models() -> String {
    two_columns(tracesql_udfs::cost_models().map(|model| {
        let (ops, flops, bytes) = (model.ops.join(", "), model.flops_formula, model.bytes_formula);
        (model.family, format!("{ops}. FLOPs: {flops}. Bytes: {bytes}."))
    }))
}

/// The list of reports for `--help`.
pub(crate) fn report_lines() -> String {
    Report::all().iter().map(|report| format!("\n  {:12} {}", report.name, report.doc())).collect()
}

/// The list of formats for `--help`.
pub(crate) fn format_lines() -> String {
    formats().map(|format| format!("\n  {}", format.description)).collect()
}

/// Fails, with the nearest name, unless there is such a report.
pub(crate) fn check_report(name: &str) -> Result<()> {
    Report::named(name).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_has_a_sentence_of_its_own() {
        for Relation { name, columns, .. } in relations() {
            for (index, (column, doc)) in columns.iter().enumerate() {
                assert!(doc.ends_with('.'), "{name}.{column} has no sentence");
                let twin = columns[..index].iter().find(|(_, other)| other == doc);
                assert!(twin.is_none() || doc.starts_with("As in "), "{name}.{column}: {twin:?}");
            }
        }
    }
}
