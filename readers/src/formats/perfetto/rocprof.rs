//! The traces that rocprofv3 writes in this format, whose categories say what each event is.

use super::annotations::{Annotations, Key};
use crate::dialect::kernel_kind;
use crate::formats::activity::op_name;
use crate::formats::rocm::{copy_kind, correlation, without_descriptor_suffix};
use crate::json::{Json, overlay};
use crate::model::{Draft, Kind, Label, LabelId, Link, RawId};

/// What an event would be in such a trace, as far as it takes no look at more than its label.
pub(super) fn kind_of(draft: &Draft, label: LabelId) -> Option<Kind> {
    let Label { cat, name, .. } = draft.labels[label.index()];
    Some(match draft.text(cat)? {
        "kernel_dispatch" => Kind::Kernel,
        "memory_copy" => copy_kind(draft.text(name)),
        "hip_api" | "hsa_api" | "rccl_api" => Kind::Runtime,
        "marker_api" => Kind::Annotation,
        _ => return None,
    })
}

/// The link of an event of that kind. A copy gets `bytes`, as it has in the other forms.
pub(super) fn link(kind: Kind, annotations: &mut Annotations) -> Link {
    let number = |key| annotations.number(key);
    let device = number(match kind {
        Kind::Kernel => Key::Agent,
        Kind::MemcpyD2h => Key::SourceAgent,
        _ => Key::DestinationAgent,
    });
    let stream = number(Key::StreamIdInCapitals).or(number(Key::StreamId));
    let link = Link {
        device: device.filter(|_| kind.is_on_device()).into(),
        stream: stream.filter(|_| kind.is_on_device()).into(),
        correlation: correlation(number(Key::RocprofCorrelation)).into(),
        ..Link::default()
    };
    if let Some(bytes) = number(Key::CopyBytes) {
        annotations.add_number("bytes", bytes);
    }
    link
}

/// Gives the records the names that they have in the other forms, and returns their kinds.
pub(super) fn interpret(draft: &mut Draft) -> Vec<Kind> {
    let labels = (0..draft.labels.len()).map(LabelId::new);
    let meaning = |old: LabelId| {
        let (Label { ph, cat, name }, kind) = (draft.labels[old.index()], kind_of(draft, old));
        let (kind, short) = match (kind, draft.text(name)) {
            (Some(Kind::Kernel), Some(name)) => {
                (kernel_kind(name), without_descriptor_suffix(name))
            }
            (Some(Kind::Annotation), Some(text)) if let Some(op) = op_name(text) => (Kind::Op, op),
            _ => return (old, kind.unwrap_or(Kind::Other)),
        };
        let short = short.to_owned();
        let name = draft.strings.intern(&short);
        (draft.label_of_ids(ph, cat, Some(name)), kind)
    };
    let meanings: Vec<_> = labels.map(meaning).collect();
    let mut kinds = Vec::with_capacity(draft.records.len());
    for record in &mut draft.records {
        let (label, kind) = meanings[record.label.index()];
        if kind == Kind::Op && !draft.args.were_dropped {
            let text =
                draft.labels[record.label.index()].name.map(|name| draft.strings.strings.get(name));
            let text = serde_json::json!({ "text": text }).to_string();
            record.args =
                draft.args.push(&overlay(draft.args.get(record.args), Json(text.as_bytes())));
        }
        if let (Some(link), RawId::Number(pid)) =
            (record.link, draft.tracks[record.track.index()].pid)
        {
            draft.links[link.index()].correlation_scope = pid.cast_unsigned();
        }
        record.label = label;
        kinds.push(kind);
    }
    kinds
}
