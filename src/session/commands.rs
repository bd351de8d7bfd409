//! The dot commands.

use std::path::Path;

use super::outputs::Plotting;
use super::reports::Report;
use super::statement::StatementOptions;
use super::{Interpreter, ceilings};
use crate::engine::Parameters;
use crate::error::{Error, Result, nearest};
use crate::notice::Notice;
use crate::output::OutputFormat;
use crate::output::text::{counted, two_columns};
use crate::plot::{self, PlotKind};
use crate::sources::{Argument, discover};

/// Its second argument is the rest of the line.
type Handler = fn(&mut Interpreter<'_>, &str) -> Result<()>;

pub(crate) struct Command {
    /// The name and the arguments.
    pub usage: &'static str,
    pub doc: &'static str,
    /// `None` for a command that concerns only the display, and so goes to the sink.
    run: Option<Handler>,
}

impl Command {
    pub fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        COMMANDS.iter().find(|command| command.name() == name)
    }
}

macro_rules! commands {
    ($($usage:literal $doc:literal $run:expr;)*) => {
        pub(crate) static COMMANDS: &[Command] = &[$(Command { usage: $usage, doc: $doc, run: $run }),*];
    };
}

commands! {
    ".help [NAME]" "Explain a command, table, view, column, function or report." None;
    ".tables" "List the tables and views, and tell which have nothing for the attached traces." None;
    ".schema NAME" "Show the columns of a table or view, and a view's SQL." None;
    ".functions [TEXT]" "List tracesql's functions, or all functions whose name holds TEXT." None;
    ".attach TRACE" "Attach a file, directory, glob or LABEL=PATH." Some(attach);
    ".detach TRACE" "Detach traces by trace_id, label, name, path or folder." Some(detach);
    ".reload" "Read the attached files again, after they have changed." Some(reload);
    ".read FILE" "Run a script." Some(read);
    ".report [NAME]" "Run a built-in report, or list them." Some(report);
    ".plot roofline|bar|line|timeline|flame [FILE]" "Draw the last query, here or to a .svg, .png, .pdf or .html file." Some(draw);
    ".mode [FORMAT]" "Choose how results are written, or show it." Some(mode);
    ".maxrows N" "Show at most N rows of a table on a terminal." None;
    ".once FILE" "Write the next result or report to FILE, in the format of its extension." Some(once);
    ".output [FILE]" "Write all results to FILE, which appears at the next .output or on leaving." Some(output);
    ".param [NAME=VALUE]" "Set $NAME, or list the parameters." Some(parameter);
    ".default NAME=VALUE" "Set $NAME unless it has a value, as from -p." Some(default);
    ".device [DEVICE]" "Take roofline ceilings from a built-in device, a profile or roofline.csv, or GPU number N; auto undoes it." Some(ceilings::device);
    ".roof [ROOF]" "Hold every point to one compute peak, such as bf16 or vector:fp32, or to its own among a list; auto undoes it." Some(ceilings::roof);
    ".compute-frac [F]" "Multiply every compute peak by F, for a slice of a GPU." Some(ceilings::compute_frac);
    ".timer on|off" "Show how long each statement takes." Some(timer);
    ".quit" "Leave; so do .exit and Ctrl-D." Some(quit);
}

impl Interpreter<'_> {
    pub(super) fn run_command(&mut self, line: &str) -> Result<()> {
        let is_unquoted = |before: &str| {
            ['\'', '"'].iter().all(|&quote| before.matches(quote).count().is_multiple_of(2))
        };
        let mut comments = line.match_indices(" -- ").map(|(start, _)| &line[..start]);
        let line = comments.find(|before| is_unquoted(before)).unwrap_or(line);
        let line = line.trim_end().trim_end_matches(';').trim_end();
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(command) = Command::named(if name == ".exit" { ".quit" } else { name }) else {
            let advice = nearest(name, COMMANDS.iter().map(Command::name))
                .map_or(".help lists them".into(), |name| format!("did you mean {name}?"));
            return Err(Error::new(format!("there is no command {name}")).advise(advice));
        };
        let arguments = command.usage.split(' ').nth(1);
        if arguments.map_or(!rest.is_empty(), |first| rest.is_empty() && !first.starts_with('[')) {
            return Err(Error::new(format!("usage: {}", command.usage)));
        }
        let rest = rest.trim_start();
        if name == ".tables" {
            // A file that cannot be read only leaves unknown which views have rows.
            self.features_of_all_traces().ok();
        }
        let outcome = match command.run {
            Some(run) => run(self, rest),
            None => self.outputs.sink.command(self.session, name, unquoted(rest)),
        };
        self.outputs.tell(self.session.take_notices());
        outcome
    }

    pub(super) fn answer(&mut self, text: &str) -> Result<()> {
        self.outputs.sink.text(None, text)
    }
}

pub(super) fn unquoted(text: &str) -> &str {
    ['\'', '"']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// A path as a shell would read it: in quotes or with escaped spaces, and with `~` for home.
pub(super) fn expanded(text: &str) -> std::path::PathBuf {
    let text = unquoted(text).replace("\\ ", " ");
    text.strip_prefix("~/")
        .zip(dirs::home_dir())
        .map_or_else(|| Path::new(&text).to_owned(), |(rest, home)| home.join(rest))
}

fn attach(interpreter: &mut Interpreter<'_>, trace: &str) -> Result<()> {
    let argument = Argument::parse(&expanded(trace));
    let path = expanded(&argument.path.to_string_lossy());
    let (session, argument) = (interpreter.session, Argument { path, ..argument });
    // On another thread, so that Ctrl-C can leave a long download or listing.
    let (run, pool) = (session.engine.new_run(), session.engine.store.pool.clone());
    let cancel = run.cancel.clone();
    let search =
        session.threads.handle().spawn_blocking(move || discover(&argument, &pool, &cancel));
    let files = interpreter.wait(&run, async { search.await.map_err(Error::new)? });
    interpreter.outputs.sink.idle();
    session.engine.attach_found(files?)
}

fn detach(interpreter: &mut Interpreter<'_>, trace: &str) -> Result<()> {
    let count = interpreter.session.detach(&expanded(trace).to_string_lossy())?;
    interpreter.outputs.tell([Notice::note(format!("detached {}", counted(count, "trace")))]);
    Ok(())
}

fn reload(interpreter: &mut Interpreter<'_>, _: &str) -> Result<()> {
    interpreter.session.reload();
    Ok(())
}

fn read(interpreter: &mut Interpreter<'_>, path: &str) -> Result<()> {
    interpreter.run_file(&expanded(path), false)
}

fn report(interpreter: &mut Interpreter<'_>, name: &str) -> Result<()> {
    if !name.is_empty() {
        return interpreter.run_report(name);
    }
    interpreter.answer(&two_columns(Report::all().iter().map(|report| (report.name, report.doc()))))
}

fn draw(interpreter: &mut Interpreter<'_>, arguments: &str) -> Result<()> {
    let (kind, path) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let kind = kind.parse()?;
    let sql = match (&interpreter.last_query, kind) {
        (Some((sql, schema)), _) if kind != PlotKind::Roofline || plot::suits_roofline(schema) => {
            sql.clone()
        }
        (_, PlotKind::Roofline) => plot::DEFAULT_ROOFLINE.into(),
        _ => return Err(Error::new(".plot draws the last query, and there has been none")),
    };
    let path = (!path.is_empty()).then(|| expanded(path.trim_start()));
    let plotting = Plotting::new(interpreter.session, kind, path.as_deref())?;
    let outer = interpreter.outputs.plotting.replace(plotting);
    let outcome = interpreter.run_statement(&sql, StatementOptions::default());
    let plotting = std::mem::replace(&mut interpreter.outputs.plotting, outer);
    outcome.map_err(Error::without_place)?;
    plotting.map_or(Ok(()), Plotting::finish)
}

fn mode(interpreter: &mut Interpreter<'_>, name: &str) -> Result<()> {
    let format = match name {
        "" => return interpreter.answer(&interpreter.outputs.sink.format().to_string()),
        // As DuckDB and SQLite call them.
        "line" => OutputFormat::Lines,
        "box" | "duckbox" | "column" => OutputFormat::Table,
        name => name.parse()?,
    };
    interpreter.outputs.sink.set_format(format);
    Ok(())
}

fn once(interpreter: &mut Interpreter<'_>, path: &str) -> Result<()> {
    interpreter.outputs.begin_once(interpreter.session, &expanded(path))
}

fn output(interpreter: &mut Interpreter<'_>, path: &str) -> Result<()> {
    let path = (!path.is_empty()).then(|| expanded(path));
    interpreter.outputs.switch_file(interpreter.session, path.as_deref(), None)
}

/// Quotes make the value text, as no shell has taken them off.
fn assign(parameters: &mut Parameters, text: &str, replaces: bool) -> Result<()> {
    let assignment = match text.split_once(['=', ' ']) {
        Some((name, value)) => format!("{name}={}", value.trim_start_matches([' ', '='])),
        None => text.to_owned(),
    };
    let (name, value) = Parameters::split(&assignment).map_err(Error::new)?;
    match unquoted(value) {
        _ if !replaces && parameters.contains(name) => Ok(()),
        text if text != value => parameters.set(name, text),
        _ => parameters.assign(&assignment),
    }
}

fn parameter(interpreter: &mut Interpreter<'_>, text: &str) -> Result<()> {
    match text {
        "" => interpreter.answer(&interpreter.parameters.to_string()),
        text => assign(&mut interpreter.parameters, text, true),
    }
}

fn default(interpreter: &mut Interpreter<'_>, text: &str) -> Result<()> {
    assign(&mut interpreter.parameters, text, false)
}

fn timer(interpreter: &mut Interpreter<'_>, setting: &str) -> Result<()> {
    interpreter.is_timed = match setting {
        "on" => true,
        "off" => false,
        _ => return Err(Error::new("usage: .timer on|off")),
    };
    Ok(())
}

fn quit(interpreter: &mut Interpreter<'_>, _: &str) -> Result<()> {
    interpreter.has_quit = true;
    Ok(())
}
