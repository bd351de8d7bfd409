//! Draws a scene in characters: lines in braille, bars in blocks.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::palette::{paler, terminal_code};
use super::scene::{Anchor, Area, CELL, Colour, LINE, Mark, Point, Scene, Shape, Symbol};

/// The nearest of the terminal's 256 colours to the palettes of the images.
const STRONG: [u8; Colour::COUNT] = [32, 214, 36, 175, 117, 166, 184];
const PALE: [u8; Colour::COUNT] = [74, 221, 79, 182, 153, 209, 229];
const FILLED: [char; Symbol::COUNT] = ['●', '■', '▲', '◆', '▼', '★', '◀', '▶', '+', '×', '♠', '♣'];
const HOLLOW: [char; Symbol::COUNT] = ['○', '□', '△', '◇', '▽', '☆', '◁', '▷', '⊕', '⊗', '♤', '♧'];
/// The fill patterns that tell series of bars apart on a terminal without colour.
const FILLS: [char; 4] = ['█', '▒', '▓', '░'];
const EIGHTHS: [char; 8] = ['▏', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

const EMPTY_BRAILLE: u32 = 0x2800;
/// The bit of each dot of a braille character, by row and column.
const BRAILLE_BITS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const DOT: f64 = CELL / 2.0;

#[derive(Clone, Copy, PartialEq)]
enum Paint {
    Letter(Colour),
    Background(Colour),
}

const PLAIN: Paint = Paint::Letter(Colour::Ink);

#[derive(Clone, Copy)]
struct Cell {
    /// `None` under the second half of a wide character.
    character: Option<char>,
    paint: Paint,
}

struct CellGrid {
    rows: Vec<Vec<Cell>>,
    has_colour: bool,
}

impl Scene {
    pub fn to_characters(&self) -> String {
        let row = vec![Cell { character: Some(' '), paint: PLAIN }; (self.width / CELL) as usize];
        let rows = vec![row; (self.height / LINE).ceil() as usize];
        let mut grid = CellGrid { rows, has_colour: self.medium.has_colour() };
        self.marks.iter().for_each(|mark| grid.draw(mark));
        let title = self.shown_title().map(|title| title + "\n");
        title.into_iter().chain(grid.rows.iter().map(|row| grid.line(row))).collect()
    }
}

fn cell_of((x, y): Point) -> (usize, usize) {
    ((x / CELL) as usize, (y / LINE) as usize)
}

/// The column whose left edge is nearest to `x`.
fn border(x: f64) -> usize {
    (x / CELL).round() as usize
}

impl CellGrid {
    fn draw(&mut self, Mark { shape, colour, .. }: &Mark) {
        let paint = Paint::Letter(*colour);
        match shape {
            Shape::Text { at, text, anchor } => {
                let before = match anchor {
                    Anchor::Start => 0.0,
                    Anchor::Middle => 0.5,
                    Anchor::End => 1.0,
                };
                let column = border(at.0 - before * text.width() as f64 * CELL - 0.01);
                self.write((column, cell_of(*at).1), text, paint);
            }
            Shape::Label { at, text, .. } => self.write(cell_of(*at), text, paint),
            Shape::Axis(from, to) => match (cell_of(*from), cell_of(*to)) {
                ((left, row), (right, _)) if from.1 == to.1 => {
                    (left..=right).for_each(|column| self.put((column, row), '─', paint))
                }
                ((column, top), (_, bottom)) => {
                    (top..bottom).for_each(|row| self.put((column, row), '│', paint));
                    self.put((column, bottom), '└', paint);
                }
            },
            Shape::Grid(from, to) => {
                self.put(cell_of(*from), if from.1 == to.1 { '┤' } else { '┬' }, paint)
            }
            Shape::Path { points, is_dashed } => {
                let pitch = if *is_dashed { 2.0 * DOT } else { DOT / 2.0 };
                points.windows(2).for_each(|ends| self.stroke(ends[0], ends[1], pitch, paint));
            }
            Shape::Arrow(from, to) => self.stroke(*from, *to, DOT, paint),
            Shape::Marker(at, symbol, _) => {
                let character = match *symbol {
                    Symbol::Dot => '·',
                    Symbol::Filled(index) => FILLED[index],
                    Symbol::Hollow(index) => HOLLOW[index],
                };
                self.put(cell_of(*at), character, paint);
            }
            Shape::Bar(area) => self.bar(*area, *colour),
            Shape::Part(area) => {
                let (fill, row) = (self.fill(*colour), cell_of((area.left, area.top)).1);
                (border(area.left)..border(area.right))
                    .for_each(|column| self.put((column, row), fill, paint));
            }
            Shape::Whisker(area) => self.whisker(*area, paint),
            Shape::Slice(area, label) => self.slice(*area, label, *colour),
        }
    }

    fn cell(&mut self, (column, row): (usize, usize)) -> Option<&mut Cell> {
        self.rows.get_mut(row)?.get_mut(column)
    }

    fn put(&mut self, at: (usize, usize), character: char, paint: Paint) {
        if let Some(cell) = self.cell(at) {
            *cell = Cell { character: Some(character), paint };
        }
    }

    fn write(&mut self, (mut column, row): (usize, usize), text: &str, paint: Paint) {
        for character in text.chars() {
            let width = character.width().unwrap_or(0);
            if width > 0 {
                self.put((column, row), character, paint);
            }
            if let Some(covered) = self.cell((column + 1, row)).filter(|_| width > 1) {
                *covered = Cell { character: None, paint };
            }
            column += width;
        }
    }

    fn stroke(&mut self, from: Point, to: Point, pitch: f64, paint: Paint) {
        let steps = ((to.0 - from.0).abs().max((to.1 - from.1).abs()) / pitch).ceil().max(1.0);
        for share in (0..=steps as usize).map(|step| step as f64 / steps) {
            let at = (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share);
            let old = self.cell(cell_of(at)).and_then(|cell| cell.character).map_or(0, u32::from);
            let dots = if old & !0xff == EMPTY_BRAILLE { old } else { EMPTY_BRAILLE };
            let bit = BRAILLE_BITS[(at.1 / DOT) as usize % 4][(at.0 / DOT) as usize % 2];
            self.put(cell_of(at), char::from_u32(dots | bit).unwrap_or(' '), paint);
        }
    }

    fn fill(&self, colour: Colour) -> char {
        match colour {
            Colour::Series(index) if !self.has_colour => FILLS[index % FILLS.len()],
            Colour::Grey if !self.has_colour => FILLS[3],
            _ => FILLS[0],
        }
    }

    /// One that is shorter than a cell would only hide the end of its bar.
    fn whisker(&mut self, area: Area, paint: Paint) {
        let ((left, row), right) = (cell_of((area.left, area.top)), (area.right / CELL) as usize);
        if area.right - area.left >= CELL {
            (left..right).for_each(|column| self.put((column, row), '─', paint));
            self.put((left, row), '├', paint);
            self.put((right, row), '┤', paint);
        }
    }

    fn bar(&mut self, area: Area, colour: Colour) {
        let fill = self.fill(colour);
        let (left, (right, row)) = (border(area.left), cell_of((area.right, area.top)));
        (left..right).for_each(|column| self.put((column, row), fill, Paint::Letter(colour)));
        let eighths = (area.right % CELL) as usize;
        if area.right > area.left && (right <= left || eighths > 0) {
            let end = if fill == FILLS[0] || eighths < 4 { EIGHTHS[eighths] } else { fill };
            self.put((right, row), end, Paint::Letter(colour));
        }
    }

    fn slice(&mut self, area: Area, label: &str, colour: Colour) {
        let (column, row) = cell_of((area.left, area.top));
        let (left, right) = (border(area.left), border(area.right));
        if right <= left {
            // A slice too short for a cell of its own is drawn only in an empty cell.
            if self.cell((column, row)).is_some_and(|cell| cell.paint == PLAIN) {
                self.put((column, row), '▏', Paint::Letter(colour));
            }
            return;
        }
        let (fill, paint) = (if self.has_colour { ' ' } else { '░' }, Paint::Background(colour));
        (left..right).for_each(|column| self.put((column, row), fill, paint));
        if right > left + 1 {
            self.put((left, row), '▏', paint);
        }
        self.write((left + 1, row), label, paint);
    }

    fn line(&self, cells: &[Cell]) -> String {
        let mut line = String::new();
        for run in cells.chunk_by(|a, b| a.paint == b.paint) {
            let text: String = run.iter().filter_map(|cell| cell.character).collect();
            line += &match run[0].paint {
                _ if !self.has_colour => text,
                Paint::Letter(Colour::Ink) => text,
                Paint::Letter(Colour::Grey) => format!("\x1b[38;5;244m{text}\x1b[0m"),
                Paint::Letter(Colour::Series(at)) => {
                    format!("\x1b[38;5;{}m{text}\x1b[0m", STRONG[at])
                }
                Paint::Letter(Colour::Own(own)) => {
                    format!("\x1b[38;5;{}m{text}\x1b[0m", terminal_code(own))
                }
                Paint::Background(colour) => {
                    let code = match colour {
                        Colour::Series(at) => PALE[at],
                        Colour::Own(own) => terminal_code(paler(own)),
                        Colour::Ink | Colour::Grey => 251,
                    };
                    format!("\x1b[38;5;16;48;5;{code}m{text}\x1b[0m")
                }
            };
        }
        format!("{}\n", line.trim_end())
    }
}
