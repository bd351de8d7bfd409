//! What a plot consists of once it is laid out.
//!
//! Places are pixels from the top left. A terminal's cell counts as [`CELL`] by [`LINE`] pixels,
//! so that one layout serves both media.

use unicode_width::UnicodeWidthStr;

use super::font;
use crate::output::text::{counted, printable, shortened};

pub(super) const CELL: f64 = 8.0;
pub(super) const LINE: f64 = 16.0;
pub(super) const MARKER_RADIUS: f64 = 4.5;
/// The size of a title's letters over that of other text, on a page.
pub(super) const TITLE_SCALE: f64 = 1.5;
const PAGE_WIDTH: f64 = 960.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Medium {
    Page,
    Terminal { columns: usize, has_colour: bool },
}

impl Medium {
    pub(super) fn pick<T>(self, page: T, terminal: T) -> T {
        if self == Self::Page { page } else { terminal }
    }

    pub(super) fn has_colour(self) -> bool {
        !matches!(self, Self::Terminal { has_colour: false, .. })
    }

    pub(super) fn measure(self, text: &str) -> f64 {
        match self {
            Self::Page => font::width(text),
            Self::Terminal { .. } => text.width() as f64 * CELL,
        }
    }

    pub(super) fn widest<'a>(self, texts: impl IntoIterator<Item = &'a String>) -> f64 {
        texts.into_iter().map(|text| self.measure(text)).fold(0.0, f64::max)
    }

    /// Makes `text` printable and shortens it to the width `room`. Returns nothing if too little
    /// would be left to read.
    pub(super) fn fit(self, text: &str, room: f64) -> String {
        let text = printable(text);
        // No character is narrower than 3 pixels on a page, or one cell on a terminal.
        let most = (room / self.pick(3.0, CELL)) as usize;
        let mut widths = (text.width().min(4)..=most.min(text.width())).rev();
        let text = shortened(&text, most.max(4));
        let fitting =
            |width| Some(shortened(&text, width)).filter(|text| self.measure(text) <= room);
        widths.find_map(fitting).unwrap_or_default().into_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Colour {
    Ink,
    Grey,
    Series(usize),
    /// Red, green and blue, for a kind or category that has a colour of its own.
    Own([u8; 3]),
}

impl Colour {
    /// The size of the palette of Okabe and Ito, which stays distinct under colour blindness.
    pub const COUNT: usize = 7;

    /// The palette's colour at `rank`, or grey beyond its end, as a repeated colour would mislead.
    pub fn nth(rank: usize) -> Self {
        if rank < Self::COUNT { Self::Series(rank) } else { Self::Grey }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Dot,
    Filled(usize),
    Hollow(usize),
}

impl Symbol {
    /// The number of outlines.
    pub const COUNT: usize = 12;

    pub fn nth(rank: usize, is_hollow: bool) -> Self {
        match rank {
            Self::COUNT.. => Self::Dot,
            _ if is_hollow => Self::Hollow(rank),
            _ => Self::Filled(rank),
        }
    }
}

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    /// An area that is one line of text high.
    pub fn row(left: f64, right: f64, top: f64) -> Self {
        Self { left, top, right, bottom: top + LINE }
    }
}

/// Which part of a text lies at the point that the text is drawn at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Debug)]
pub(super) enum Shape {
    /// `at` is at half the height of the letters.
    Text {
        at: Point,
        text: String,
        anchor: Anchor,
    },
    /// Text among the data; `angle` is in radians, clockwise.
    Label {
        at: Point,
        text: String,
        angle: f64,
    },
    Axis(Point, Point),
    /// A grid line, from a tick across the plot. A terminal shows only the tick.
    Grid(Point, Point),
    Path {
        points: Vec<Point>,
        is_dashed: bool,
    },
    /// From the first point to the second.
    Arrow(Point, Point),
    /// The last part is the radius.
    Marker(Point, Symbol, f64),
    Bar(Area),
    /// A part of a stacked bar. Unlike a bar, it takes no room that is not its own.
    Part(Area),
    /// The range within which the end of a bar is uncertain.
    Whisker(Area),
    /// A box with a name in it.
    Slice(Area, String),
}

#[derive(Debug)]
pub(super) struct Mark {
    pub shape: Shape,
    pub colour: Colour,
    /// The lines of the mark's tooltip in SVG.
    pub tip: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Scene {
    pub(super) medium: Medium,
    pub(super) width: f64,
    /// The height so far: layout adds to the scene from the top down.
    pub(super) height: f64,
    pub(super) marks: Vec<Mark>,
    pub title: String,
    /// False where a document has the title as its heading.
    pub shows_title: bool,
}

impl Scene {
    pub(super) fn new(medium: Medium) -> Self {
        let width = match medium {
            Medium::Page => PAGE_WIDTH,
            Medium::Terminal { columns, .. } => columns.clamp(30, 240) as f64 * CELL,
        };
        Self {
            medium,
            width,
            height: 0.0,
            marks: Vec::new(),
            title: String::new(),
            shows_title: true,
        }
    }

    /// The title as it is drawn above the plot, if it is.
    pub(super) fn shown_title(&self) -> Option<String> {
        let room = self.width / self.medium.pick(TITLE_SCALE, 1.0);
        Some(self.medium.fit(&self.title, room))
            .filter(|title| self.shows_title && !title.is_empty())
    }

    /// Reserves `count` lines at the bottom, and returns the y coordinate of their top.
    pub(super) fn take_lines(&mut self, count: usize) -> f64 {
        let top = self.height;
        self.height += count as f64 * LINE;
        top
    }

    /// Adds half a line of space on a page, and none on a terminal.
    pub(super) fn pad(&mut self) {
        self.height += self.medium.pick(LINE / 2.0, 0.0);
    }

    pub(super) fn add(&mut self, shape: Shape, colour: Colour) {
        self.add_with_tip(shape, colour, Vec::new());
    }

    pub(super) fn add_with_tip(&mut self, shape: Shape, colour: Colour, tip: Vec<String>) {
        self.marks.push(Mark { shape, colour, tip });
    }

    pub(super) fn text(&mut self, at: Point, text: impl Into<String>, anchor: Anchor) {
        self.add(Shape::Text { at, text: text.into(), anchor }, Colour::Ink);
    }

    /// Adds a remark under the plot, wrapped to its width.
    pub(crate) fn note(&mut self, text: &str) {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ').map(|word| self.medium.fit(word, self.width)) {
            match lines.last_mut() {
                Some(line) if self.medium.measure(&format!("{line} {word}")) <= self.width => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word),
            }
        }
        for text in lines {
            let at = (0.0, self.take_lines(1) + LINE / 2.0);
            self.add(Shape::Text { at, text, anchor: Anchor::Start }, Colour::Grey);
        }
    }

    pub(super) fn note_left_out(&mut self, count: usize, noun: &str, reason: &str) {
        if count > 0 {
            self.note(&format!("{} left out: {reason}.", counted(count, noun)));
        }
    }
}
