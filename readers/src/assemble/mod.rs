//! From a reader's draft to a trace: threads, kinds, devices, trees and links, in that order.

mod features;
mod flow_links;
mod instants;
mod links;
mod losses;
mod merged;
mod nest;
mod order;
mod placement;
mod threads;

use rayon::prelude::*;
pub(crate) use threads::lanes_of_tracks;

use crate::dialect::{Classifier, Subject};
use crate::model::{Draft, Family, Kind, Thread, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, ReadError, Result};
use crate::structure::OwnCategories;

/// What a reader knows of the program that wrote its file.
pub(crate) enum Producer<'a> {
    /// The dialect is to be recognised, from the records and from these top-level keys.
    Unknown { header_keys: Vec<&'a str> },
    /// tracesql wrote the file, and stated kinds and devices as in `Native`. The dialect is
    /// recognised all the same, since it decides how events nest.
    Exported { header_keys: Vec<&'a str>, kinds: Vec<Kind> },
    /// The format tells the dialect, whose rules give the kinds and devices.
    Known(Family),
    /// The format says what each record is and where it ran: `kinds` has an entry per record, and
    /// the records' links hold their device and stream. Only a user's dialect overrides a kind.
    Native { family: Family, kinds: Vec<Kind>, in_file_order: bool },
}

pub(crate) fn assemble(
    draft: Draft,
    producer: &Producer<'_>,
    options: &DecodeOptions,
) -> Result<Trace> {
    classify(draft, producer, options)?.finish()
}

/// Whether the reader left out `args` that kinds turn out to depend on, as those of MTIA's copies
/// do. Of Trace Event JSON, only PyTorch's is ever read without them.
pub(crate) fn misses_args(draft: &Draft) -> bool {
    draft.args.were_dropped && {
        let subject = Subject { draft, threads: &threads::resolve(draft), header_keys: &[] };
        Family::Torch.dialect().reads_args_of(&subject)
    }
}

/// The built-in dialect of a draft without a header.
pub(crate) fn family_of(draft: &Draft) -> Family {
    Family::recognize(&Subject { draft, threads: &threads::resolve(draft), header_keys: &[] })
}

/// A draft whose records have their kinds and devices, and are yet to be nested. A reader that
/// makes events of its own from those kinds adds them here.
pub(crate) struct Classified<'a> {
    pub draft: Draft,
    /// Indexed by track.
    pub threads: Vec<Thread>,
    /// Indexed by record.
    pub kinds: Vec<Kind>,
    classifier: Classifier<'a>,
    own_categories: OwnCategories,
    in_file_order: bool,
    options: &'a DecodeOptions,
}

pub(crate) fn classify<'a>(
    mut draft: Draft,
    producer: &Producer<'_>,
    options: &'a DecodeOptions,
) -> Result<Classified<'a>> {
    if draft.records.len() >= i32::MAX as usize {
        return Err(ReadError::new(
            Code::TooLarge,
            "the file has over 2 billion events; record fewer steps",
        ));
    }
    let threads = threads::resolve(&draft);
    let (header_keys, known_family, known_kinds, in_file_order) = match producer {
        Producer::Unknown { header_keys } => (&header_keys[..], None, &[][..], false),
        Producer::Exported { header_keys, kinds } => (&header_keys[..], None, &kinds[..], false),
        Producer::Known(family) => (&[][..], Some(*family), &[][..], false),
        Producer::Native { family, kinds, in_file_order } => {
            (&[][..], Some(*family), &kinds[..], *in_file_order)
        }
    };
    let subject = Subject { draft: &draft, threads: &threads, header_keys };
    let family = known_family.unwrap_or_else(|| Family::recognize(&subject));
    let fitting: Vec<_> =
        options.dialects.iter().filter(|dialect| dialect.recognizes(&subject)).collect();
    let own_dialect =
        fitting.iter().find(|dialect| !dialect.has_only_categories()).map(|&dialect| &**dialect);
    let own_categories = OwnCategories(fitting.into_iter().cloned().collect());
    let dialect = Some(own_dialect.unwrap_or(family.dialect()).name.clone());
    let built_in = known_kinds.is_empty().then(|| family.dialect());
    let classifier = Classifier::new(own_dialect.into_iter().chain(built_in), &subject);
    let kind = |(index, record)| {
        classifier
            .kind(&draft, record)
            .or_else(|| known_kinds.get(index).copied())
            .unwrap_or(Kind::Other)
    };
    let mut kinds: Vec<_> = match options.pool.threads_for(draft.records.len()) {
        Some(pool) => pool.install(|| draft.records.par_iter().enumerate().map(kind).collect()),
        None => draft.records.iter().enumerate().map(kind).collect(),
    };
    (draft.info.family, draft.info.dialect) = (family, dialect);
    if known_kinds.is_empty() {
        placement::place(&mut draft, &threads, &mut kinds, family.placement());
        merged::tell_ranks_apart(&mut draft, &kinds);
    }
    Ok(Classified { draft, threads, kinds, classifier, own_categories, in_file_order, options })
}

impl Classified<'_> {
    pub fn finish(self) -> Result<Trace> {
        let Self { mut draft, threads, kinds, classifier, own_categories, in_file_order, options } =
            self;
        options.limits.checkpoint(draft.peak_bytes())?;
        if let Some(cat) = draft.info.family.nesting().instant_cat {
            instants::shorten(&mut draft, cat);
        }
        let (order, lanes) =
            order::of_events(&draft, &threads, &kinds, in_file_order, &options.pool);
        let mut forest = nest::nest(&draft, &kinds, &order, &lanes, &options.pool);
        drop(order);
        classifier.refine(&draft, &forest.nodes, &mut forest.kinds);
        for id in forest.overlapping {
            let record = &draft.records[forest.nodes[id.index()].record as usize];
            draft.problems.report(Code::Overlap, record.offset);
        }
        draft.info.event_count = forest.nodes.len();
        (draft.info.start_ts, draft.info.end_ts) = forest.span.unzip();
        let mut trace = Trace {
            info: draft.info,
            labels: draft.labels,
            kinds: forest.kinds,
            counters: draft.counters,
            strings: draft.strings.strings,
            threads,
            records: draft.records,
            nodes: forest.nodes,
            lanes,
            links: draft.links,
            merged_ranks: draft.merged_ranks,
            args: draft.args,
            flow_marks: draft.flow_marks,
            bound_marks: draft.bound_marks,
            ..Trace::default()
        };
        if !own_categories.0.is_empty() {
            trace.store(own_categories);
        }
        options.limits.checkpoint(0)?;
        let ambiguous = links::link_device_work(&mut trace, &options.pool);
        flow_links::link_device_work(&mut trace);
        // Launches whose work could not be told apart would pass for launches without work.
        draft.problems.extend(ambiguous.or_else(|| losses::missing_work(&trace)));
        draft.problems.extend(losses::overlong_work(&trace));
        trace.problems = draft.problems.as_slice().to_vec();
        trace.info.features = features::find(&trace);
        Ok(trace)
    }
}
