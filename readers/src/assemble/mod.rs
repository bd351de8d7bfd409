//! From a reader's draft to a trace: threads, kinds, devices, trees and links, in that order.

mod links;
mod nest;
mod placement;
mod threads;

use rayon::prelude::*;
pub(crate) use threads::lanes_of_tracks;

use crate::dialect::{Classifier, Subject};
use crate::model::{Draft, Kind, Trace};
use crate::problem::{Code, Problem, ReadError, Result};
use crate::{DecodeOptions, Family, xla};

/// What a reader knows of its draft beyond the records.
pub(crate) enum Source<'a> {
    /// The dialect is to be recognised.
    TraceEvent { header_keys: Vec<&'a str> },
    /// The format says what each record is and where it ran: `kinds` goes by record, and the
    /// records' links hold their device and stream. Only a user's dialect overrides a kind.
    Native { family: Family, kinds: Vec<Kind>, in_file_order: bool },
    /// The dialect is XLA's, and the file holds the HLO of these programs.
    Xplane(&'a xla::Programs<'a>),
}

pub(crate) fn assemble(
    mut draft: Draft,
    source: &Source<'_>,
    options: &DecodeOptions,
) -> Result<Trace> {
    if draft.records.len() >= i32::MAX as usize {
        return Err(ReadError::new(
            Code::TooLarge,
            "the file has over 2 billion events; record fewer steps",
        ));
    }
    let mut threads = threads::resolve(&mut draft);
    let (header_keys, known_family, known_kinds, in_file_order) = match source {
        Source::TraceEvent { header_keys } => (&header_keys[..], None, &[][..], false),
        Source::Native { family, kinds, in_file_order } => {
            (&[][..], Some(*family), &kinds[..], *in_file_order)
        }
        Source::Xplane(_) => (&[][..], Some(Family::Xla), &[][..], false),
    };
    let subject = Subject { draft: &draft, threads: &threads, header_keys };
    let family = known_family.unwrap_or_else(|| Family::recognize(&subject));
    let own_dialect = options.dialects.iter().find(|dialect| dialect.recognizes(&subject));
    let dialects = own_dialect.map(|dialect| &**dialect).into_iter().chain([family.dialect()]);
    let dialect = dialects.clone().next().map(|dialect| dialect.name.clone());
    let classifier = Classifier::new(dialects, &subject);
    let kind = |(index, record)| {
        classifier
            .kind(&draft, record)
            .or_else(|| known_kinds.get(index).copied())
            .unwrap_or(Kind::Other)
    };
    let mut kinds: Vec<_> = match options.workers.pool_for(draft.records.len()) {
        Some(pool) => pool.install(|| draft.records.par_iter().enumerate().map(kind).collect()),
        None => draft.records.iter().enumerate().map(kind).collect(),
    };
    (draft.info.family, draft.info.dialect) = (family, dialect);

    if known_kinds.is_empty() {
        placement::place(&mut draft, &threads, &mut kinds);
    }
    let programs = if let Source::Xplane(programs) = source { Some(*programs) } else { None };
    let hlo_runs = (family == Family::Xla)
        .then(|| xla::add_runs(&mut draft, &mut threads, &mut kinds, programs, options))
        .transpose()?;
    options.checkpoint(draft.peak_bytes())?;
    let mut forest = nest::nest(&draft, &threads, &kinds, in_file_order, &options.workers);
    classifier.refine(&draft, &forest.nodes, &mut forest.kinds);
    if forest.overlap_count > 0 {
        let overlap = Problem::new(Code::Overlap, Some(forest.first_overlap));
        draft.problems.add(Problem { count: forest.overlap_count, ..overlap });
    }
    draft.info.event_count = forest.nodes.len();
    (draft.info.start_ts, draft.info.end_ts) = forest.span.unzip();
    let mut trace = Trace {
        problems: draft.problems.as_slice().to_vec(),
        info: draft.info,
        labels: draft.labels,
        kinds: forest.kinds,
        counters: draft.counters,
        strings: draft.strings.strings,
        threads,
        records: draft.records,
        nodes: forest.nodes,
        lanes: forest.lanes,
        links: draft.links,
        args: draft.args,
        flow_marks: draft.flow_marks,
        ..Trace::default()
    };
    options.checkpoint(0)?;
    links::link_device_work(&mut trace, &options.workers);
    if let Some(runs) = hlo_runs {
        runs.attach(&mut trace);
    }
    trace.info.features = crate::structure::features::find(&trace);
    Ok(trace)
}
