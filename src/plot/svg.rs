//! Draws a scene as SVG, which is also the source of PNG and PDF and the content of HTML.

use super::scene::{Anchor, Area, Colour, LINE, Mark, Point, Scene, Shape, Symbol, TITLE_SCALE};
use super::{font, palette};
use crate::output::text::{html, shortened};

const MARGIN: f64 = 16.0;
/// The pixels from the middle of the letters down to their base line.
const BASE_LINE: f64 = 4.0;
const LONGEST_TIP_LINE: usize = 300;

const STRONG: [&str; Colour::COUNT] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900"];
/// Lighter forms of `STRONG`, for boxes with dark text in them.
const PALE: [&str; Colour::COUNT] =
    ["#6fa8d2", "#f0c566", "#66c5ab", "#e0afca", "#b3ddf5", "#e69260", "#f5ee8e"];
/// The markers after the circle, as the number of corners, the angle of the first in degrees from
/// the top, and the radii of the corners in turn. These make all look about as large as the circle.
const POLYGONS: [(u8, f64, &[f64]); Symbol::COUNT - 1] = [
    (4, 45.0, &[1.25]),
    (3, 0.0, &[1.35]),
    (4, 0.0, &[1.25]),
    (3, 180.0, &[1.35]),
    (10, 0.0, &[1.4, 0.65]),
    (3, 270.0, &[1.35]),
    (3, 90.0, &[1.35]),
    (12, -15.0, &[1.25, 1.25, 0.55]),
    (12, 30.0, &[1.25, 1.25, 0.55]),
    (5, 0.0, &[1.15]),
    (8, 0.0, &[1.5, 0.6]),
];

impl Scene {
    pub fn to_svg(&self) -> String {
        let size = format!(" font-size=\"{}\"", font::SIZE * TITLE_SCALE);
        let heading =
            self.shown_title().map(|title| text((0.0, -1.25 * LINE), &title, "#222", &size) + "\n");
        let top = MARGIN + heading.as_ref().map_or(0.0, |_| 2.0 * LINE);
        let (width, height) = (self.width + 2.0 * MARGIN, top + self.height + MARGIN);
        let marks: String = heading.into_iter().chain(self.marks.iter().map(draw)).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"{}, Verdana, sans-serif\" \
             font-size=\"{}\">\n<title>{}</title>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n\
             <g transform=\"translate({MARGIN} {top})\">\n{marks}</g>\n</svg>\n",
            font::FAMILY,
            font::SIZE,
            escaped(&self.title),
        )
    }
}

/// The path of an outline, after a move to its centre.
fn outline(index: usize, radius: f64) -> String {
    let Some((corners, first, radii)) = index.checked_sub(1).map(|index| POLYGONS[index]) else {
        let (radius, across) = ((radius * 10.0).round() / 10.0, (radius * 10.0).round() / 5.0);
        let half = format!("a{radius} {radius} 0 1 0");
        return format!("m-{radius} 0{half} {across} 0{half}-{across} 0z");
    };
    let mut last = (0.0, 0.0);
    let steps = (0..corners).zip(radii.iter().cycle()).map(|(corner, share)| {
        let (sin, cos) =
            (first + 360.0 * f64::from(corner) / f64::from(corners)).to_radians().sin_cos();
        let tenths = |length: f64| (10.0 * share * radius * length).round();
        let at = (tenths(sin), tenths(-cos));
        let from = std::mem::replace(&mut last, at);
        format!("{} {}", (at.0 - from.0) / 10.0 + 0.0, (at.1 - from.1) / 10.0 + 0.0)
    });
    format!("m{}z", steps.collect::<Vec<_>>().join(" "))
}

/// Escapes as for HTML, and replaces U+FFFE and U+FFFF, which XML forbids.
fn escaped(text: &str) -> String {
    html(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn draw(mark: &Mark) -> String {
    let lines = mark.tip.iter().filter(|line| !line.is_empty());
    let tip: Vec<_> = lines.map(|line| escaped(&shortened(line, LONGEST_TIP_LINE))).collect();
    match element(&mark.shape, mark.colour) {
        element if tip.is_empty() => element + "\n",
        element => format!("<g><title>{}</title>{element}</g>\n", tip.join("&#10;")),
    }
}

fn element(shape: &Shape, colour: Colour) -> String {
    let hex = |[red, green, blue]: [u8; 3]| format!("#{red:02x}{green:02x}{blue:02x}");
    let [strong, pale]: [String; 2] = match colour {
        Colour::Ink => ["#222", "#222"].map(String::from),
        Colour::Grey => ["#707070", "#ccc"].map(String::from),
        Colour::Series(index) => [STRONG[index], PALE[index]].map(String::from),
        Colour::Own(own) => [own, palette::paler(own)].map(hex),
    };
    let (strong, pale) = (strong.as_str(), pale.as_str());
    match shape {
        Shape::Text { at, text: content, anchor } => {
            let anchor = match anchor {
                Anchor::Start => "",
                Anchor::Middle => " text-anchor=\"middle\"",
                Anchor::End => " text-anchor=\"end\"",
            };
            text(*at, content, strong, anchor)
        }
        Shape::Label { at, text: content, angle } => {
            let degrees = angle.to_degrees();
            let turn = format!(" transform=\"rotate({degrees:.1} {:.1} {:.1})\"", at.0, at.1);
            // The halo is an element of its own, as not every viewer knows `paint-order`.
            let halo =
                format!("{turn} stroke=\"#fff\" stroke-width=\"3\" stroke-linejoin=\"round\"");
            text(*at, content, "#fff", &halo) + &text(*at, content, strong, &turn)
        }
        Shape::Axis(from, to) => path(&[*from, *to], strong, ""),
        Shape::Grid(from, to) => path(&[*from, *to], "#e8e8e8", ""),
        Shape::Path { points, is_dashed: true } => path(points, strong, " stroke-dasharray=\"3\""),
        Shape::Path { points, .. } => {
            path(points, strong, " stroke-width=\"1.5\" stroke-linejoin=\"round\"")
        }
        Shape::Arrow(from, to) => {
            let (sin, cos) = (to.1 - from.1).atan2(to.0 - from.0).sin_cos();
            let size = (to.0 - from.0).hypot(to.1 - from.1).min(6.0);
            let barb =
                |side: f64| (to.0 - size * (cos + side * sin), to.1 - size * (sin - side * cos));
            path(&[*from, *to, barb(0.45), *to, barb(-0.45)], strong, " stroke-linejoin=\"round\"")
        }
        Shape::Marker((x, y), symbol, radius) => {
            let (outline, fill, stroke) = match *symbol {
                Symbol::Dot => (outline(0, 0.6 * radius), strong, "none"),
                Symbol::Filled(index) => (outline(index, *radius), strong, "#fff"),
                Symbol::Hollow(index) => (outline(index, radius - 0.5), "#fff", strong),
            };
            let width = if fill == strong { 0.8 } else { 1.5 };
            format!(
                "<path d=\"M{x:.1} {y:.1}{outline}\" fill=\"{fill}\" stroke=\"{stroke}\" \
                 stroke-width=\"{width}\"/>"
            )
        }
        Shape::Bar(area) | Shape::Part(area) => {
            rectangle(Area { top: area.top + 1.0, ..*area }, strong)
        }
        Shape::Whisker(Area { left, top, right, bottom }) => {
            let (high, middle, low) = (top + 4.0, (top + bottom) / 2.0, bottom - 4.0);
            let cap = |x: f64| [(x, middle), (x, high), (x, low), (x, middle)];
            path(&[cap(*left), cap(*right)].concat(), strong, "")
        }
        Shape::Slice(area, label) => {
            // A dark edge parts neighbours of the same colour. A light one would pass for idle time.
            let edge = (!label.is_empty() || area.right - area.left > 12.0)
                .then(|| rectangle(Area { right: area.left, ..*area }, strong));
            let at = (area.left + 3.0, (area.top + area.bottom - 1.0) / 2.0);
            rectangle(*area, pale) + &edge.unwrap_or_default() + &text(at, label, "#111", "")
        }
    }
}

fn text((x, y): Point, text: &str, fill: &str, style: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let (y, text) = (y + BASE_LINE, escaped(text));
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{fill}\"{style}>{text}</text>")
}

fn path(points: &[Point], stroke: &str, style: &str) -> String {
    let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
    format!("<path d=\"M{}\" fill=\"none\" stroke=\"{stroke}\"{style}/>", points.join(" "))
}

fn rectangle(Area { left, top, right, bottom }: Area, fill: &str) -> String {
    let (width, height) = ((right - left).max(0.7), bottom - top - 1.0);
    format!(
        "<rect x=\"{left:.1}\" y=\"{top}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{fill}\"/>"
    )
}
