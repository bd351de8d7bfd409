//! Where the traces do not fit in memory, a report still decodes each only twice.

use std::ops::ControlFlow;

use tracesql::datafusion::arrow::array::RecordBatch;
use tracesql::datafusion::arrow::datatypes::SchemaRef;
use tracesql::{Error, Notice, Output, OutputFormat, Parameters, Plot, Progress, Session, Sink};

use crate::support::{Sandbox, in_repository};

/// A page, and how many files were decoded for it.
struct Counting {
    page: Output,
    latest: u64,
    decodes: u64,
}

impl Sink for Counting {
    fn format(&self) -> OutputFormat {
        self.page.format()
    }

    fn begin(&mut self, title: Option<&str>, schema: SchemaRef) -> Result<(), Error> {
        self.page.begin(title, schema)
    }

    fn rows(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        self.page.rows(batch)
    }

    fn end(&mut self) -> Result<(), Error> {
        self.page.end()
    }

    fn plot(&mut self, title: Option<&str>, plot: &Plot) -> Result<(), Error> {
        self.page.plot(title, plot)
    }

    fn text(&mut self, title: Option<&str>, text: &str) -> Result<(), Error> {
        self.page.text(title, text)
    }

    fn notice(&mut self, _: Notice) {}

    fn progress(&mut self, progress: Progress) -> ControlFlow<()> {
        self.latest = progress.files_read;
        ControlFlow::Continue(())
    }

    fn idle(&mut self) {
        self.decodes += std::mem::take(&mut self.latest);
    }
}

/// `trace` with an event whose `args` take 3 MB.
fn padded(trace: &str) -> String {
    let (mut text, file) = (String::new(), std::fs::File::open(in_repository(trace)).unwrap());
    match trace.ends_with(".gz") {
        true => std::io::Read::read_to_string(&mut flate2::read::GzDecoder::new(file), &mut text),
        false => std::io::Read::read_to_string(&mut &file, &mut text),
    }
    .unwrap();
    let at = text.find("\"traceEvents\"").unwrap();
    let padding = "x".repeat(3_000_000);
    let event =
        format!(r#"{{"ph":"i","name":"pad","pid":0,"tid":0,"ts":0,"args":{{"a":"{padding}"}}}},"#);
    text.insert_str(at + text[at..].find('[').unwrap() + 1, &event);
    text
}

#[test]
fn a_report_is_the_same_and_decodes_each_trace_at_most_twice() {
    const FILES: u64 = 6;
    for (report, trace) in [
        ("diagnose", "fixtures/diagnosis/faults/blocking-syncs.json.gz"),
        ("gpu", "fixtures/gpu-training/rank0.json.gz"),
        ("build", "fixtures/clang/before/CMakeFiles/tiles.dir/gemm.cpp.json"),
    ] {
        let (sandbox, text) = (Sandbox::new(), padded(trace));
        (0..FILES).for_each(|number| sandbox.write(&format!("all/{number}.json"), &text));
        let run = |limit| {
            let session = Session::builder().memory_limit(limit).build().unwrap();
            session.attach(sandbox.path("all")).unwrap();
            let mut sink =
                Counting { page: Output::memory(OutputFormat::Html), latest: 0, decodes: 0 };
            session.run_report(report, &Parameters::new(), &mut sink).unwrap();
            (String::from_utf8(sink.page.finish().unwrap()).unwrap(), sink.decodes)
        };
        let ((free, once), (limited, decodes)) = (run(1 << 30), run(40_000_000));
        assert!(free.matches("<h2>").count() > 3 && free == limited, "{report}: {limited}");
        assert_eq!(once, FILES, "{report}");
        assert!((FILES + 1..=2 * FILES).contains(&decodes), "{report}: {decodes}");
    }
}
