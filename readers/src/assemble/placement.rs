//! Puts events on their device and stream.

use super::merged::DeviceNumbers;
use crate::dialect::{DeviceSource, Placement, ascend};
use crate::model::{Draft, Family, Kind, Link, Thread};
use crate::problem::Code;

pub(super) fn place(
    draft: &mut Draft,
    threads: &[Thread],
    kinds: &mut Vec<Kind>,
    placement: Placement,
) {
    let source = placement.device_source;
    let has_other_on_device =
        |thread: &Thread| placement.is_other_on_device || is_ascends(draft, thread);
    let other_on_device: Vec<_> = threads.iter().map(has_other_on_device).collect();
    let places_other = other_on_device.contains(&true);
    let may_be_on_device = |kind: Kind| kind.is_on_device() || places_other && kind == Kind::Other;
    let by_track: Vec<_> =
        threads.iter().map(|thread| device_and_stream(draft, thread, source)).collect();
    let numbers = if placement.has_one_pid_per_device {
        let work = kinds.iter().zip(&draft.records).filter(|(kind, _)| kind.is_device_work());
        DeviceNumbers::new(work.filter_map(|(_, work)| {
            Some((threads[work.track.index()].pid, draft.links[work.link?.index()].device.get()?))
        }))
    } else {
        DeviceNumbers::default()
    };
    let mut is_placed = vec![false; draft.links.len()];
    let mut untimed = Vec::new();
    for index in (0..kinds.len()).filter(|&index| may_be_on_device(kinds[index])) {
        let record = draft.records[index];
        if kinds[index] == Kind::Other && !other_on_device[record.track.index()] {
            continue;
        }
        if placement.drops_untimed_work
            && kinds[index].is_device_work()
            && record.ts == 0
            && record.dur.get() == Some(0)
        {
            draft.problems.report(Code::ZeroTimestamp, record.offset);
            untimed.push(index);
        }
        let (mut device, mut stream) = by_track[record.track.index()];
        if source == DeviceSource::ArgsElseIds {
            let named = record.link.map(|link| draft.links[link.index()]).unwrap_or_default();
            device = numbers.get(threads[record.track.index()].pid, named.device.get()).or(device);
            stream = named.stream.get().or(stream);
        } else if source == DeviceSource::NameElseDevId {
            device = device.or_else(|| draft.args.get(record.args).get("dev-id").integer());
        }
        if let Some(link) = record.link {
            is_placed[link.index()] = true;
        }
        let link = record.link.unwrap_or_else(|| draft.link(Link::default()));
        draft.records[index].link = Some(link);
        let link = &mut draft.links[link.index()];
        (link.device, link.stream) = (device.into(), stream.into());
    }
    // A host event's `args` may name a device too, but the event is not on it.
    for (link, _) in draft.links.iter_mut().zip(is_placed).filter(|(_, is_placed)| !is_placed) {
        (link.device, link.stream) = (None.into(), None.into());
    }
    remove(&mut draft.records, &untimed);
    remove(kinds, &untimed);
    for mark in &mut draft.bound_marks {
        let moved =
            |record: u32| Some(record - untimed.binary_search(&(record as usize)).err()? as u32);
        mark.record = mark.record.and_then(moved);
    }
    if placement.is_device_the_rank {
        let mut devices = draft.links.iter().filter_map(|link| link.device.get());
        draft.info.rank = devices.next().filter(|&first| devices.all(|device| device == first));
    }
}

fn device_and_stream(
    draft: &Draft,
    thread: &Thread,
    source: DeviceSource,
) -> (Option<i64>, Option<i64>) {
    let number_after = |text: Option<&str>, prefixes: &[&str]| {
        let rest = prefixes.iter().find_map(|prefix| text?.strip_prefix(prefix))?;
        rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    };
    match source {
        DeviceSource::Pid => (thread.pid, None),
        DeviceSource::Names => (
            number_after(draft.text(thread.process), &["/device:GPU:", "/device:TPU:"]),
            number_after(draft.text(thread.name), &["Stream #"]),
        ),
        DeviceSource::NameElseDevId => {
            (number_after(draft.text(thread.process), &["GPU"]), thread.tid)
        }
        DeviceSource::ArgsElseIds if is_ascends(draft, thread) => {
            (thread.pid.map(|pid| pid & ascend::DEVICE_BITS), thread.tid)
        }
        DeviceSource::ArgsElseIds => (thread.pid, thread.tid),
    }
}

fn is_ascends(draft: &Draft, thread: &Thread) -> bool {
    let process = draft.text(thread.process).unwrap_or_default();
    draft.info.family == Family::Torch
        && ascend::DEVICE_PROCESSES.iter().any(|name| process.starts_with(name))
}

/// Removes the items at `places`, which is sorted.
fn remove<T>(items: &mut Vec<T>, places: &[usize]) {
    if !places.is_empty() {
        let mut places = places.iter().peekable();
        let mut numbers = 0..;
        items.retain(|_| {
            let number = numbers.next();
            places.next_if(|&&place| Some(place) == number).is_none()
        });
    }
}
