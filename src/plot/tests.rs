use datafusion::arrow::compute::concat_batches;
use insta::assert_snapshot;
use resvg::usvg::roxmltree;

use super::scene::{Mark, Shape, Symbol};
use super::*;
use crate::Session;

const TERMINAL: Medium = Medium::Terminal { columns: 72, has_colour: false };

const CEILING_ROWS: &str = "FROM (VALUES
    (0, 'a100', NULL, 'matrix', 'int8', 624.0), (0, 'a100', NULL, 'matrix', 'fp16', 312.0),
    (0, 'a100', NULL, 'vector', 'fp32', 19.5), (0, 'a100', 'hbm', NULL, NULL, 1555.0),
    (1, 'h100', NULL, 'matrix', 'fp16', 989.0), (1, 'h100', 'hbm', NULL, NULL, 3350.0)
    ) t(trace_id, label, level, pipe, dtype, peak)";

const EXAMPLES: [(PlotKind, &str); 5] = [
    (
        PlotKind::Roofline,
        "FROM (VALUES (0, 'gemm', 'fp16', 400, 250.0), (0, 'softmax', 'fp32', 1.5, 1.8))
         t(trace_id, name, dtype, intensity, tflops_per_s)",
    ),
    (
        PlotKind::Bar,
        "FROM (VALUES (0, 'parse', 120.5, 80.0), (0, 'link', 40.0, 44.0))
         t(trace_id, name, before_ms, after_ms)",
    ),
    (
        PlotKind::Line,
        "FROM (VALUES ('memory', 'used', 1700000000000000001, 1), ('memory', 'used', 1700000000000000101, 4),
         ('memory', 'free', 1700000000000000001, 5), ('memory', 'free', 1700000000000000101, 2))
         t(name, series, ts, value)",
    ),
    (
        PlotKind::Timeline,
        "FROM (VALUES ('step', 1, NULL, 1700000000000000000, 90), ('launch', 1, NULL, 1700000000000000010, 30),
         ('gemm', 0, 7, 1700000000000000040, 60)) t(name, tid, stream, ts, dur)",
    ),
    (
        PlotKind::Flame,
        "FROM (VALUES (NULL, 'a.h', 2000), ('a.h', 'b.h', 3000), ('a.h > b.h', 'c.h', 1000),
         ('a.h', 'b.h', 1000), (NULL, 'd.h', 3000)) t(chain, header, self_dur)",
    ),
];

fn rows(sql: &str) -> RecordBatch {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let batches = runtime.block_on(async { Session::new()?.sql(sql).await }).unwrap();
    concat_batches(&batches[0].schema(), &batches).unwrap()
}

fn scene(kind: PlotKind, rows: &RecordBatch, medium: Medium) -> Scene {
    static CEILINGS: std::sync::OnceLock<Vec<Ceiling>> = std::sync::OnceLock::new();
    let ceilings = CEILINGS.get_or_init(|| Ceiling::all_in(&self::rows(CEILING_ROWS)).unwrap());
    let around = Surroundings { ceilings: ceilings.clone(), ..Surroundings::default() };
    kind.lay_out(rows, &around, medium).unwrap()
}

fn svg(kind: PlotKind, sql: &str) -> String {
    scene(kind, &rows(sql), Medium::Page).to_svg()
}

#[test]
fn kinds_parse_in_any_letter_case() {
    assert_eq!("TimeLine".parse::<PlotKind>().unwrap(), PlotKind::Timeline);
    assert_eq!(
        "pie".parse::<PlotKind>().unwrap_err().to_string(),
        "there is no plot pie; the plots are roofline, bar, line, timeline, flame"
    );
}

#[test]
fn each_kind_looks_as_it_did() {
    for (kind, sql) in EXAMPLES {
        let characters = scene(kind, &rows(sql), TERMINAL).to_characters();
        assert_snapshot!(format!("{kind}_terminal"), characters, "");
        assert_snapshot!(format!("{kind}_svg"), svg(kind, sql), "");
    }
}

#[test]
fn images_hold_the_embedded_font() {
    let scene = scene(PlotKind::Bar, &rows(EXAMPLES[1].1), Medium::Page);
    assert!(scene.to_image(ImageFormat::Png).unwrap().starts_with(b"\x89PNG"));
    let pdf = scene.to_image(ImageFormat::Pdf).unwrap();
    assert!(String::from_utf8_lossy(&pdf).contains("DejaVuSans"));
}

/// Makes the columns of every kind of plot at once, from rows of a name and two numbers.
fn for_all_kinds(values: &str) -> RecordBatch {
    rows(&format!(
        "SELECT name, name AS stack, x AS ts, y AS dur, x AS intensity, y AS tflops_per_s
         FROM ({values}) t(name, x, y)"
    ))
}

#[test]
fn names_stay_text() {
    let rows = for_all_kinds(
        "VALUES ('<script>&' || chr(27) || chr(65535), 1, 2), ('\"</title>' || chr(1), 2, 3)",
    );
    for &kind in PlotKind::ALL {
        let svg = scene(kind, &rows, Medium::Page).to_svg();
        let document = roxmltree::Document::parse(&svg).unwrap();
        assert!(!document.descendants().any(|node| node.has_tag_name("script")), "{kind:?}");
        assert!(svg.contains("&lt;script&gt;&amp;\\u{1b}\u{fffd}"), "{kind:?}");
        assert!(!scene(kind, &rows, TERMINAL).to_characters().contains(['\x1b', '\x01']));
    }
}

#[test]
fn extreme_values_give_finite_places() {
    let cases = [
        "VALUES ('a', 1, 1)",
        "VALUES ('a', 0, 0), ('a', 0, 0)",
        "VALUES ('a', -5, -5), ('', 7, -1), (NULL, NULL, NULL)",
        "VALUES ('a', 1.7e308, 1.7e308), ('a', -1.7e308, 1.7e308), ('b', 5e-324, -1.7e308)",
        "VALUES ('a', 5e-324, 5e-324), ('描画', 1e-300, 1e300)",
        "VALUES ('a', -9223372036854775807, 9223372036854775807), ('b', 9223372036854775807, 1),
         ('c', 9223372036854775800, 1)",
    ];
    let narrow = Medium::Terminal { columns: 1, has_colour: true };
    for rows in cases.map(for_all_kinds).iter().flat_map(|rows| [rows.clone(), rows.slice(0, 0)]) {
        for &kind in PlotKind::ALL {
            let svg = scene(kind, &rows, Medium::Page).to_svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{kind:?} of {rows:?}: {svg}");
            assert!(!scene(kind, &rows, narrow).to_characters().trim().is_empty());
        }
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let rows = for_all_kinds(
        "VALUES ('a', 1, 1.0), ('b', 2, 0), ('c', 3, NULL), ('d', 4, 'NaN'::DOUBLE), ('e', 5, -1)",
    );
    let remarks = [
        (PlotKind::Roofline, "4 points left out"),
        // Two rows, each in `dur` and in `tflops_per_s`.
        (PlotKind::Bar, "4 values left out"),
        (PlotKind::Line, "4 points left out"),
        (PlotKind::Timeline, "3 rows left out"),
        (PlotKind::Flame, "3 rows left out"),
    ];
    for (kind, remark) in remarks {
        let svg = scene(kind, &rows, Medium::Page).to_svg();
        assert!(svg.contains(remark), "{svg}");
    }
}

#[test]
fn a_hundred_thousand_rows_make_a_small_file() {
    let rows = for_all_kinds(
        "SELECT 'n' || (value % 5000), value * 10, 1 + value * 7919 % 97 FROM range(100000)",
    );
    for &kind in PlotKind::ALL {
        let svg = scene(kind, &rows, Medium::Page).to_svg();
        assert!(svg.len() < 1_000_000, "{kind:?}: {}", svg.len());
        assert!(svg.contains(" merged") || svg.contains(" left out"), "{kind:?}");
    }
}

#[test]
fn missing_columns_are_named() {
    let rows = rows("SELECT 'a' AS name, 'b' AS other");
    let message = |kind: PlotKind| {
        kind.lay_out(&rows, &Surroundings::default(), TERMINAL).unwrap_err().to_string()
    };
    assert_eq!(
        message(PlotKind::Roofline),
        "a roofline plot needs the columns name, intensity, tflops_per_s, \
         and lacks intensity, tflops_per_s; this result has name, other"
    );
    assert!(message(PlotKind::Timeline).contains("ts and dur"));
    assert!(message(PlotKind::Flame).contains("stack or chain"));
    assert!(message(PlotKind::Bar).contains("a column of numbers"));
    assert!(message(PlotKind::Line).contains("ts or another column"));
}

#[test]
fn roofs_are_those_of_the_points() {
    let roofline = |values: &str| {
        let columns = "trace_id, dtype, name, intensity, tflops_per_s";
        svg(PlotKind::Roofline, &format!("FROM (VALUES {values}) t({columns})"))
    };
    let integers = roofline("(0, 'int8', 'k', 10, 10)");
    assert!(integers.contains(">matrix int8 624 TOP/s<") && !integers.contains("FLOP"));
    let two_devices = roofline("(0, 'fp16', 'k', 10, 10), (1, 'fp16', 'k', 10, 20)");
    assert!(two_devices.contains(">a100: HBM 1555") && two_devices.contains(">h100: HBM 3350"));
    let one_unknown = roofline("(0, 'fp16', 'k', 10, 10), (2, 'fp16', 'k', 10, 20)");
    assert!(one_unknown.contains(">a100: HBM 1555") && one_unknown.contains(">trace 2<"));
    assert!(roofline("(2, 'fp16', 'k', 10, 20)").contains("--device"));
}

/// Rows of a label, a name, a level, parameters, an id, a time, an intensity and a rate.
fn roofline_of(values: &str) -> Scene {
    let columns = "label, name, level, params, id, dur, intensity, tflops_per_s";
    let sql =
        format!("SELECT 0 AS trace_id, 'fp16' AS dtype, * FROM (VALUES {values}) t({columns})");
    scene(PlotKind::Roofline, &rows(&sql), Medium::Page)
}

/// The markers that have a tooltip, from the back to the front.
fn markers(scene: &Scene) -> Vec<(&Mark, Symbol, f64)> {
    let with_tips = scene.marks.iter().filter(|mark| !mark.tip.is_empty());
    let parts = with_tips.filter_map(|mark| match mark.shape {
        Shape::Marker(_, symbol, radius) => Some((mark, symbol, radius)),
        _ => None,
    });
    parts.collect()
}

#[test]
fn arrows_lead_from_the_hollow_base_to_its_partners() {
    let scene = roofline_of(
        r#"('after', 'k', 'hbm', '{"n":2,"m":1,"cold_ms":3}', 0, 1, 10, 16.1),
           ('after', 'k', 'hbm', '{"n":9}', 1, 1, 30, 5),
           ('before', 'k', 'hbm', '{"m":1,"n":2,"cold_ms":4}', 2, 1, 10, 10)"#,
    );
    let arrows = scene.marks.iter().filter(|mark| matches!(mark.shape, Shape::Arrow(..)));
    let tips: Vec<_> = arrows.map(|mark| &mark.tip).collect();
    assert_eq!(tips, [&["k", r#"{"n":2,"m":1,"cold_ms":3}"#, "1.61x"]]);
    for (mark, symbol, _) in markers(&scene) {
        assert_eq!(matches!(symbol, Symbol::Hollow(_)), mark.tip[1].starts_with("before"));
    }
    assert_eq!(scene.title, "Roofline of k");
}

#[test]
fn markers_in_one_place_are_nested_or_counted() {
    let scene = roofline_of(
        "('a', 'k', 'hbm', NULL, 0, 5, 10, 10), ('a', 'k', 'l2', NULL, 0, 5, 10, 10),
         ('a', 'k', 'hbm', NULL, 1, 5, 10, 10)",
    );
    let [(_, _, back), (front, _, radius)] = markers(&scene)[..] else { panic!("{scene:?}") };
    assert!(back > radius + 2.0 && front.tip.contains(&"Also 1 point:".into()), "{scene:?}");
    assert!(scene.to_svg().contains(">2</text>"));
}

#[test]
fn a_level_keeps_its_colour_and_shares_it_with_its_slope() {
    let colour_at_hbm = |scene: &Scene| {
        markers(scene).iter().find(|it| it.0.tip[1].ends_with("hbm")).unwrap().0.colour
    };
    let both =
        roofline_of("('a', 'k', 'l2', NULL, 0, 5, 1, 1), ('a', 'k', 'hbm', NULL, 0, 5, 9, 1)");
    let slope = both.marks.iter().find(|mark| mark.tip == ["HBM 1555 GB/s"]).unwrap();
    assert_eq!(colour_at_hbm(&both), slope.colour);
    assert_eq!(colour_at_hbm(&roofline_of("('a', 'k', 'hbm', NULL, 0, 5, 9, 1)")), slope.colour);
    assert!(both.to_svg().find(">hbm</text>").unwrap() < both.to_svg().find(">l2</text>").unwrap());
}

#[test]
fn markers_grow_with_time_and_tiny_points_do_not_stretch_the_axes() {
    let with_tiny = |dur| {
        roofline_of(&format!(
            "('a', 'long', 'hbm', NULL, 0, 900, 100, 100), ('a', 'short', 'hbm', NULL, 1, 99, 1, 1),
             ('a', 'tiny', 'hbm', NULL, 2, {dur}, 0.1, 1e-9)"
        ))
    };
    let scene = with_tiny(1);
    let [(long, _, large), (_, _, small)] = markers(&scene)[..] else { panic!("{scene:?}") };
    assert!(long.tip[0] == "long" && large > 1.5 * small);
    assert!(scene.to_svg().contains("1 point with 0.1% of the time left out"));
    assert_eq!(markers(&with_tiny(500)).len(), 3);
}

#[test]
fn a_class_without_a_peak_is_named_and_gets_no_other_roof() {
    let values = "(0, 'vector', 'int32', 'k', 10, 10, 8), (0, 'vector', 'int32', 'k', NULL, 10, 0)";
    let columns = "trace_id, pipe, dtype, name, intensity, tflops_per_s, bytes";
    let svg = svg(PlotKind::Roofline, &format!("FROM (VALUES {values}) t({columns})"));
    assert!(svg.contains("No peak is known for vector int32"));
    assert!(!svg.contains("TFLOP") && !svg.contains("left out"), "{svg}");
    assert!(svg.contains(">20</text>") && svg.contains(">5</text>"));
}

#[test]
fn linked_frames_merge_by_path_at_any_depth() {
    let tips = |sql: &str| -> Vec<_> {
        let marks = scene(PlotKind::Flame, &rows(sql), Medium::Page).marks.into_iter();
        marks.filter(|mark| matches!(mark.shape, Shape::Slice(..))).map(|mark| mark.tip).collect()
    };
    let twice = "FROM (VALUES (2, 1, 'f', 2), (1, NULL, 'main', 10), (3, 1, 'f', 3))
                 t(id, parent_id, name, dur)";
    assert_eq!(tips(twice), [["main", "10 ns (100%)"], ["f", "5 ns (50%)"]]);
    let circle = "SELECT value AS id, (value + 1) % 100000 AS caller_id, 'f' AS name, 1 AS dur
                  FROM range(100000)";
    assert!(svg(PlotKind::Flame, circle).contains("99,936 frames left out"));
}
