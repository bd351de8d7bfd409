//! The program. It uses only the library's public items and `help`.

mod arguments;
mod editor;
pub mod embedding;
mod repl;
mod signals;
mod terminal;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, FromArgMatches};

use crate::{Error, ErrorKind, Interpreter, OutputFormat, Parameters, Script, Session, help};
use arguments::{Arguments, Generated, command};
use signals::{INTERRUPTED, Role, Signals};
use terminal::{Terminal, print, print_error, print_to_stderr};

/// The whole program, with the arguments of the process.
#[doc(hidden)]
pub fn run() -> ExitCode {
    run_with(std::env::args_os()).into()
}

/// The whole program; the first argument is its name. Returns the exit status. It is for a process
/// that ends next: it installs signal handlers, and does not free its traces.
#[doc(hidden)]
pub fn run_with(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let parsed = command().try_get_matches_from(arguments);
    let parsed = parsed.and_then(|matches| Ok((Arguments::from_arg_matches(&matches)?, matches)));
    let (arguments, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(answer) => {
            answer.print().unwrap_or_default();
            return answer.exit_code() as u8;
        }
    };
    let signals = Arc::<Signals>::default();
    let outcome = signals.catch().and_then(|()| work(&arguments, &matches, &signals));
    signals.tidy_up();
    let Err(error) = outcome else { return 0 };
    print_error(&error);
    match error.kind() {
        _ if signals.has_arrived() => INTERRUPTED,
        _ if error.is_closed_pipe() => 0,
        ErrorKind::Usage => 2,
        ErrorKind::Interrupted => INTERRUPTED,
        _ => 1,
    }
}

fn work(arguments: &Arguments, matches: &ArgMatches, signals: &Arc<Signals>) -> Result<(), Error> {
    let mut parameters = Parameters::new();
    arguments.param.iter().try_for_each(|assignment| parameters.assign(assignment))?;
    arguments.report.iter().try_for_each(|name| help::check_report(name))?;
    let scripts = arguments.scripts(matches);
    if arguments.traces_on_standard_input() + usize::from(scripts.is_empty()) > 1 {
        let message = "standard input can give one trace or the script, not more\nhint: name the SQL with -c, -f or -r";
        return Err(Error::with_kind(ErrorKind::Usage, message));
    }

    let session = embedding::open(arguments)?;
    signals.guard(&session);
    if let Some(what) = arguments.generate {
        return generate(what, &session);
    }
    if let Some(address) = &arguments.worker {
        signals.set_role(Role::Worker);
        let roots: Vec<_> = arguments.root.iter().map(|root| root.to_string_lossy()).collect();
        return session.serve_among(address, &arguments.root, &arguments.peers, |bound| {
            print_to_stderr(&format!("A worker for {} listens on {bound}", roots.join(" and ")));
        });
    }
    // The system frees gigabytes of traces at once; dropping them one by one takes long.
    let session = Box::leak(Box::new(session));
    arguments.traces.iter().try_for_each(|trace| session.attach_argument(trace))?;
    arguments.file.iter().for_each(|script| session.protect(script));
    if scripts.is_empty() {
        session.protect("-");
    }
    interpret(session, arguments, &parameters, scripts, signals)
}

fn interpret(
    session: &Session,
    arguments: &Arguments,
    parameters: &Parameters,
    scripts: Vec<Script<'_>>,
    signals: &Arc<Signals>,
) -> Result<(), Error> {
    let count = scripts.len();
    let format = arguments.format.filter(|_| arguments.output.is_none());
    let format = format.unwrap_or(OutputFormat::Table);
    let mut terminal = Terminal::new(format, arguments.verbatim, Arc::clone(signals));
    let mut interpreter = Interpreter::new(session, parameters, &mut terminal);
    interpreter.set_verbatim(arguments.verbatim);
    arguments.title.iter().for_each(|title| interpreter.set_title(title));
    match (arguments.plot, arguments.output.as_deref()) {
        (Some(kind), path) => interpreter.plot_all(kind, path)?,
        (None, Some(path)) => interpreter.write_to(path, arguments.format)?,
        (None, None) => {}
    }

    for (index, script) in scripts.into_iter().enumerate() {
        if index + 1 == count { interpreter.run_last(script) } else { interpreter.run(script) }?;
    }
    if count > 0 {
        // A misspelt budget would leave a gate's default in force.
        for name in parameters.unused() {
            print_to_stderr(&format!("hint: no statement used the parameter ${name}"));
        }
    } else if std::io::stdin().is_terminal() {
        signals.set_role(Role::Shell);
        repl::run(session, &mut interpreter, signals)?;
    } else {
        interpreter.run_last(Script::Stream("stdin", &mut std::io::stdin()))?;
    }
    interpreter.finish()?;
    terminal.finish()
}

fn generate(what: Generated, session: &Session) -> Result<(), Error> {
    let mut text = Vec::new();
    let mut complete =
        |target| clap_complete::generate(target, &mut command(), "tracesql", &mut text);
    match what {
        Generated::Bash => complete(clap_complete::Shell::Bash),
        Generated::Zsh => complete(clap_complete::Shell::Zsh),
        Generated::Fish => complete(clap_complete::Shell::Fish),
        Generated::Man => clap_mangen::Man::new(command()).render(&mut text)?,
        Generated::Reference => text = help::reference(session)?.into_bytes(),
    }
    print(&String::from_utf8_lossy(&text))
}
