//! Reads the arrays and objects around the records, and finds the next record after damage.

use super::collector::Collector;
use super::header::Header;
use super::record_span::{RecordSpan, Separator, starts_with_record};
use super::verdicts::Verdicts;
use super::window::Window;
use crate::input::Text;
use crate::json::Json;
use crate::json::repair::{JsonError, Repaired, Verdict};
use crate::json::scan::{self, is_space};
use crate::json::simd::Portable;
use crate::model::Family;
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

const EVENTS_KEY: &[u8] = b"\"traceEvents\"";

const SMALL_FILE_BYTES: usize = 16 << 20;

/// How a list of records ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Closed,
    /// The text ends between two records.
    Open,
    /// Reading cannot go on, and the cause is reported.
    Stopped,
}

/// One member of the top-level object, with its key read.
enum TopMember {
    Events,
    Other(String),
}

pub struct Document<'a> {
    window: Window<'a>,
    options: &'a DecodeOptions,
    collector: Collector,
    header: Header,
    repaired: Repaired,
    verdicts: Verdicts,
    /// Whether to stop as soon as the text is known to be a trace.
    probing: bool,
    is_trace: bool,
}

impl<'a> Document<'a> {
    pub fn new(text: Text, options: &'a DecodeOptions) -> Self {
        Self {
            window: Window::new(text, options),
            options,
            collector: Collector::default(),
            header: Header::default(),
            repaired: Repaired::default(),
            verdicts: Verdicts::default(),
            probing: false,
            is_trace: false,
        }
    }

    pub fn probe(mut self) -> Result<bool> {
        self.probing = true;
        self.container()?;
        Ok(self.is_trace)
    }

    pub fn read(mut self) -> Result<(Collector, Header)> {
        // A build has thousands of such files, and growing from nothing is a tenth of their time.
        if let Ok(bytes @ ..SMALL_FILE_BYTES) = usize::try_from(self.window.text.file_bytes) {
            self.collector.draft.records.reserve(bytes / 200);
            self.collector.draft.strings.reserve(bytes / 300, bytes);
        }
        let ending = self.container()?;
        self.read_to_end(ending)?;
        match self.window.text.flaw() {
            Some(code) if self.collector.draft.problems.find(code).is_none() => {
                self.report_here(code)
            }
            None if !self.is_trace => return Err(Code::NotATrace.into()),
            _ => {}
        }
        Ok((self.collector, self.header))
    }

    fn report(&mut self, code: Code, offset: u64) {
        self.collector.draft.problems.report(code, offset);
    }

    fn report_here(&mut self, code: Code) {
        self.report(code, self.window.offset());
    }

    /// The next byte that is not white space; `None` at the end.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.window.skip_space();
            if !self.window.unread().is_empty() || !self.window.more()? {
                return Ok(self.window.unread().first().copied());
            }
        }
    }

    /// Tries `parse` on the unread text, and again with more text whenever the text runs out.
    fn attempt<T>(
        &mut self,
        parse: impl Fn(&[u8], &mut Repaired) -> Result<T, JsonError>,
    ) -> Result<Result<T, JsonError>> {
        loop {
            match parse(self.window.unread(), &mut self.repaired) {
                Err(JsonError::RanOut) if self.window.more()? => {}
                outcome => return Ok(outcome),
            }
        }
    }

    /// Moves to the next `needle`, or to the end if there is none.
    fn seek(&mut self, needle: &[u8]) -> Result<bool> {
        loop {
            let unread = self.window.unread();
            if let Some(at) = memchr::memmem::find(unread, needle) {
                self.window.advance(at);
                return Ok(true);
            }
            self.window.advance(unread.len().saturating_sub(needle.len() - 1));
            if !self.window.more()? {
                self.window.advance(self.window.unread().len());
                return Ok(false);
            }
        }
    }

    fn container(&mut self) -> Result<Ending> {
        match self.peek()? {
            Some(b'{') => self.object(),
            Some(b'[') => self.bare_array(),
            None if self.window.text.flaw().is_none() => Err(Code::EmptyFile.into()),
            _ => Ok(Ending::Stopped),
        }
    }

    fn bare_array(&mut self) -> Result<Ending> {
        self.window.advance(1);
        let ending = self.records(Separator::Comma)?;
        let has_items = !self.collector.draft.problems.warnings().is_empty();
        self.is_trace |= self.collector.saw_phase || !has_items;
        if ending == Ending::Open && self.window.text.flaw().is_none() {
            self.report_here(Code::OpenArray);
        }
        Ok(ending)
    }

    fn object(&mut self) -> Result<Ending> {
        // Until `traceEvents` turns up, this may be the first record of JSON Lines.
        self.window.pin();
        self.window.advance(1);
        loop {
            if self.peek()? == Some(b'}') {
                self.window.advance(1);
                return if self.is_json_lines() { self.json_lines() } else { Ok(Ending::Closed) };
            }
            let offset = self.window.offset();
            match self.member()? {
                Ok(TopMember::Events) => {}
                Ok(TopMember::Other(key)) => {
                    self.header.add(key, &self.repaired.text);
                    for code in std::mem::take(&mut self.repaired.repairs) {
                        self.report(code, offset);
                    }
                    self.comma_after_member()?;
                    continue;
                }
                Err(_) if self.is_json_lines() => return self.json_lines(),
                Err(error) => {
                    self.window.unpin();
                    let found = self.seek_events()?;
                    let is_cut = error == JsonError::RanOut && !found;
                    self.report(if is_cut { Code::Truncated } else { Code::BadMetadata }, offset);
                    if !found {
                        self.is_trace |= is_cut && self.header.is_a_profilers();
                        return Ok(Ending::Stopped);
                    }
                }
            }
            self.window.unpin();
            self.is_trace = true;
            // PyTorch's dialect is tried first, so no other dialect can turn out to need `args`.
            self.window.drops_args = self.options.may_drop_args()
                && Family::Torch.dialect().is_told_by(&self.header.keys());
            self.collector.draft.args.were_dropped = self.window.drops_args;
            match self.records(Separator::Comma)? {
                Ending::Closed => self.comma_after_member()?,
                Ending::Open => {
                    self.report_here(Code::Truncated);
                    return Ok(Ending::Stopped);
                }
                Ending::Stopped => return Ok(Ending::Stopped),
            }
        }
    }

    fn comma_after_member(&mut self) -> Result<()> {
        if self.peek()? == Some(b',') {
            let offset = self.window.offset();
            self.window.advance(1);
            if self.peek()? == Some(b'}') {
                self.report(Code::Comma, offset);
            }
        }
        Ok(())
    }

    fn is_json_lines(&self) -> bool {
        !self.is_trace && self.header.has("ph")
    }

    fn json_lines(&mut self) -> Result<Ending> {
        self.window.return_to_pin();
        self.header = Header::default();
        self.collector = Collector::default();
        self.is_trace = true;
        self.records(Separator::Space)
    }

    /// Reads a member into `repaired`, or up to the first record if it is the events.
    /// On error the place is still the member's start.
    fn member(&mut self) -> Result<Result<TopMember, JsonError>> {
        let outcome = self.attempt(|text, repaired| {
            let (key, value_at) = key_and_colon(text, repaired)?;
            if key == "traceEvents" && text[value_at] == b'[' {
                return Ok((TopMember::Events, value_at + 1));
            }
            let end = value_at + repaired.read(&text[value_at..])?;
            // A value that is not followed properly may be the half of a string with a quote in it.
            match text[end..].trim_ascii_start().first() {
                Some(b',' | b'}') => Ok((TopMember::Other(key), end)),
                Some(_) => Err(JsonError::Invalid),
                None => Err(JsonError::RanOut),
            }
        })?;
        Ok(outcome.map(|(member, length)| {
            self.window.advance(length);
            member
        }))
    }

    /// Moves into the next `traceEvents` array, wherever it stands.
    fn seek_events(&mut self) -> Result<bool> {
        while self.seek(EVENTS_KEY)? {
            let value_at = self.attempt(|text, repaired| Ok(key_and_colon(text, repaired)?.1))?;
            if let Some(at) = value_at.ok().filter(|&at| self.window.unread()[at] == b'[') {
                self.window.advance(at + 1);
                return Ok(true);
            }
            self.window.advance(1);
        }
        Ok(false)
    }

    fn records(&mut self, separator: Separator) -> Result<Ending> {
        // The offset of the comma that was just passed, and whether a record came before it.
        let (mut comma, mut after_record) = (None, false);
        loop {
            if self.probing && (self.is_trace || self.collector.saw_phase) {
                return Ok(Ending::Stopped);
            }
            self.options.limits.checkpoint(
                self.collector.draft.peak_bytes() + size_of_val(&*self.collector.ends),
            )?;
            self.window.skip_space();
            let offset = self.window.offset();
            if let Some(stretch) = self.window.take_span(separator) {
                stretch.add_to(&mut self.collector);
            } else {
                match self.window.unread().first().copied() {
                    None if self.window.more()? => continue,
                    None => return Ok(Ending::Open),
                    Some(b',') => {
                        comma = self.commas(comma.is_none() && after_record);
                        continue;
                    }
                    Some(b']') if separator == Separator::Comma => {
                        comma.into_iter().for_each(|comma| self.report(Code::Comma, comma));
                        self.window.advance(1);
                        return Ok(Ending::Closed);
                    }
                    Some(_) => {}
                }
                match self.read_span(separator) {
                    Ok(length) => self.window.advance(length),
                    Err(JsonError::RanOut) if self.window.more()? => continue,
                    Err(error) if self.recover(error)? => {
                        (comma, after_record) = (None, false);
                        continue;
                    }
                    Err(_) => return Ok(Ending::Stopped),
                }
            }
            if after_record && comma.is_none() && separator == Separator::Comma {
                self.report(Code::Comma, offset);
            }
            (comma, after_record) = (None, true);
            self.reserve_records();
        }
    }

    /// Passes over the commas here, and returns the offset of the last.
    fn commas(&mut self, is_one_due: bool) -> Option<u64> {
        let (unread, offset) = (self.window.unread(), self.window.offset());
        let length = unread.iter().take_while(|&&byte| byte == b',' || is_space(byte)).count();
        let places = || memchr::memchr_iter(b',', &unread[..length]);
        let (due, last) = (usize::from(is_one_due), places().next_back());
        if let Some(stray) = places().nth(due) {
            let problem = Problem::new(Code::Comma, Some(offset + stray as u64));
            let count = (places().count() - due) as u64;
            self.collector.draft.problems.add(Problem { count, ..problem });
        }
        self.window.advance(length);
        last.map(|at| offset + at as u64)
    }

    fn read_span(&mut self, separator: Separator) -> Result<usize, JsonError> {
        let careful_only = self.options.careful_only;
        self.repaired.verdicts.clear();
        RecordSpan {
            text: self.window.unread(),
            verdicts: self.verdicts.from(self.window.offset()),
            offset: self.window.offset(),
            separator,
            careful_only,
        }
        .read_into(&mut self.collector, &mut self.repaired)
    }

    /// Makes room for the whole file at its density so far. Growing by doubling would copy the
    /// records, and first touches of memory cost more than parsing them.
    fn reserve_records(&mut self) {
        fn reserve<T>(items: &mut Vec<T>, share_read: f64) {
            let is_filling = items.len() > 1000 && items.len() > items.capacity() / 4 * 3;
            let expected = (items.len() as f64 * (1.0 / share_read - 1.0) * 2.0) as usize;
            if is_filling && expected > 2 * (items.capacity() - items.len()) {
                // Only an optimisation, so a refusal is no error.
                let _ = items.try_reserve(expected);
            }
        }
        let draft = &mut self.collector.draft;
        let share_read = self.window.text.share_before(self.window.offset());
        if !self.probing {
            reserve(&mut draft.records, share_read);
            reserve(&mut draft.links, share_read);
            reserve(&mut draft.flow_marks, share_read);
        }
    }

    /// Skips a record that has just failed to parse, up to the next `{` that starts one.
    fn recover(&mut self, error: JsonError) -> Result<bool> {
        let offset = self.window.offset();
        let start = self.window.unread();
        self.is_trace |= start.starts_with(b"{")
            && start[..start.len().min(256)].array_windows().any(|key| key == b"\"ph\"");
        let is_found = loop {
            self.verdicts.note(self.window.offset(), &mut self.repaired);
            self.window.advance(1);
            if !self.seek_object()? {
                break false;
            }
            if self.attempt(starts_with_record)? == Ok(true) {
                break true;
            }
        };
        let is_cut = error == JsonError::RanOut && !is_found;
        self.report(if is_cut { Code::Truncated } else { Code::BadRecord }, offset);
        Ok(is_found)
    }

    /// Moves to the next `{` that may start a record, or to the end if there is none.
    fn seek_object(&mut self) -> Result<bool> {
        loop {
            let (text, verdicts) = (self.window.unread(), self.verdicts.from(self.window.offset()));
            let may_start = |&at: &usize| {
                text[at] == b'{'
                    && verdicts.get(at).is_none_or(|&verdict| verdict == Verdict::Unknown)
                    && may_have_key(&text[at + 1..])
            };
            let found = (0..text.len()).find(may_start);
            self.window.advance(found.unwrap_or(text.len()));
            if found.is_some() || !self.window.more()? {
                return Ok(found.is_some());
            }
        }
    }

    /// Reads the rest even after damage, since only the end of a compressed stream has its
    /// checksum.
    fn read_to_end(&mut self, ending: Ending) -> Result<()> {
        self.window.unpin();
        let mut watching = ending == Ending::Closed;
        loop {
            let unread = self.window.unread();
            let data = unread
                .iter()
                .position(|byte| watching && *byte != 0 && !byte.is_ascii_whitespace());
            let length = unread.len();
            if let Some(at) = data {
                self.report(Code::TrailingData, self.window.offset() + at as u64);
                watching = false;
            }
            self.window.advance(length);
            if !self.window.more()? {
                return Ok(());
            }
        }
    }
}

/// False if `text` cannot be the inside of an object with members. It is a quick look.
fn may_have_key(text: &[u8]) -> bool {
    let may_be =
        |at: usize, wanted: u8| text.get(at).is_none_or(|&it| it == wanted || is_space(it));
    if text.first() != Some(&b'"') {
        return may_be(0, b'"');
    }
    scan::string(Portable, text, 0, &mut false).is_none_or(|end| may_be(end, b':'))
}

/// The key that `text` starts with, and the place of its value, which is within `text`.
fn key_and_colon(text: &[u8], repaired: &mut Repaired) -> Result<(String, usize), JsonError> {
    let expect = |at: usize, wanted: Option<u8>| {
        let at = scan::skip_space(text, at);
        match text.get(at) {
            None => Err(JsonError::RanOut),
            Some(&byte) if wanted.is_some_and(|wanted| wanted != byte) => Err(JsonError::Invalid),
            Some(_) => Ok(at),
        }
    };
    expect(0, Some(b'"'))?;
    let key_end = repaired.read(text)?;
    let key = Json(&repaired.text).text().unwrap_or_default().into_owned();
    Ok((key, expect(expect(key_end, Some(b':'))? + 1, None)?))
}
