//! A trace while its reader fills it.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{
    ArgsStore, BoundMark, Counter, FlowMark, Interner, Label, LabelId, Link, LinkId, Node, RawId,
    Record, StrId, TraceInfo, Track, TrackId,
};
use crate::input::Content;
use crate::problem::{Code, Problems, ReadError, Result};

/// Records in file order, and the tables that they point into.
#[derive(Default)]
pub(crate) struct Draft {
    pub info: TraceInfo,
    pub strings: Interner,
    pub labels: Vec<Label>,
    pub tracks: Vec<Track>,
    pub records: Vec<Record>,
    pub links: Vec<Link>,
    /// The `args.rank` of the records that have one, each with the record's link.
    pub claimed_ranks: Vec<(LinkId, i64)>,
    pub merged_ranks: Vec<i64>,
    pub args: ArgsStore,
    pub counters: Vec<Counter>,
    pub flow_marks: Vec<FlowMark>,
    pub bound_marks: Vec<BoundMark>,
    pub process_names: HashMap<RawId, StrId>,
    pub thread_names: HashMap<(RawId, RawId), StrId>,
    pub problems: Problems,
    label_index: HashTable<(u64, LabelId)>,
    track_index: HashMap<Track, TrackId>,
    hasher: RandomState,
}

impl Draft {
    /// Interns a label with one look-up for both `cat` and `name`, which must be UTF-8.
    #[inline(always)]
    pub fn label(&mut self, ph: u8, cat: Option<&[u8]>, name: Option<&[u8]>) -> LabelId {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(cat.unwrap_or_default());
        hasher.write(name.unwrap_or_default());
        let hash = hasher.finish() ^ u64::from(ph);
        let bytes = |id: Option<StrId>| id.map(|id| self.strings.strings.bytes(id));
        let found = self.label_index.find(
            hash,
            #[inline(always)]
            |&(known_hash, id)| {
                let known = &self.labels[id.index()];
                known_hash == hash
                    && known.ph == ph
                    && bytes(known.name) == name
                    && bytes(known.cat) == cat
            },
        );
        match found {
            Some(&(_, id)) => id,
            None => self.add_label(hash, ph, cat, name),
        }
    }

    #[inline(never)]
    fn add_label(&mut self, hash: u64, ph: u8, cat: Option<&[u8]>, name: Option<&[u8]>) -> LabelId {
        let id = LabelId::new(self.labels.len());
        let [cat, name] = [cat, name].map(|text| text.map(|text| self.strings.intern_utf8(text)));
        self.labels.push(Label { ph, cat, name });
        self.label_index.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }

    /// As [`Self::label`], for texts that the draft holds already.
    pub fn label_of_ids(&mut self, ph: u8, cat: Option<StrId>, name: Option<StrId>) -> LabelId {
        let [cat, name] = [cat, name].map(|id| self.text(id).map(|text| text.as_bytes().to_vec()));
        self.label(ph, cat.as_deref(), name.as_deref())
    }

    pub fn track(&mut self, track: Track) -> TrackId {
        *self.track_index.entry(track).or_insert_with(|| {
            self.tracks.push(track);
            TrackId::new(self.tracks.len() - 1)
        })
    }

    #[inline(always)]
    pub fn link(&mut self, link: Link) -> LinkId {
        self.links.push(link);
        LinkId::new(self.links.len() - 1)
    }

    pub fn text(&self, id: Option<StrId>) -> Option<&str> {
        id.map(|id| self.strings.strings.get(id))
    }

    /// Reports a cut or trailing data in the compressed stream, unless the reader has done so.
    pub fn end_of_content(&mut self, content: &Content) -> Result<()> {
        if let Some(code) = content.flaw.filter(|&code| self.problems.find(code).is_none()) {
            self.problems.report(code, content.bytes.len() as u64);
        }
        self.require_events()
    }

    /// Refuses a file of which damage has left nothing.
    pub fn require_events(&self) -> Result<()> {
        let warnings = self.problems.warnings();
        if self.records.is_empty() && self.counters.is_empty() && !warnings.is_empty() {
            let message = "no whole event is left; mend what the warnings name, or copy or record the file again";
            return Err(ReadError { warnings, ..ReadError::new(Code::NoEvents, message) });
        }
        Ok(())
    }

    /// The memory held now, and that which building the trees will add.
    pub fn peak_bytes(&self) -> usize {
        self.records.len() * (size_of::<Record>() + 2 * size_of::<Node>())
            + self.strings.strings.heap_bytes()
            + self.args.heap_bytes()
            + size_of_val(&*self.links)
            + size_of_val(&*self.claimed_ranks)
            + size_of_val(&*self.counters)
            + size_of_val(&*self.flow_marks)
            + size_of_val(&*self.bound_marks)
            + 3 * (size_of_val(&*self.tracks) + size_of_val(&*self.labels))
    }
}
