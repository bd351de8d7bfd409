//! The rows of benchmark reports.

use std::sync::Arc;

use tracesql_readers::EventId;
use tracesql_readers::formats::tileops::{Benchmark, Benchmarks, pairing_key};

use super::definition::{Define, Row, Table};

pub(super) fn table() -> Table {
    fn benchmark<'a>(row: &Row<'a, Arc<Benchmarks>>) -> &'a Benchmark {
        &row.state.0[row.index]
    }
    let mut table = Define::new("_benchmarks", "One row per row of a report.", |_, trace| {
        let benchmarks = trace.get::<Benchmarks>().cloned().unwrap_or_default();
        let count = benchmarks.0.len();
        (benchmarks, count)
    })
    .with(|table| table.covers = |format| format == Some(Benchmarks::FORMAT))
    .value("id", "A number that rises in file order.", |row| row.id(EventId::new(row.index)))
    .text("name", "The op.", |row| row.text(benchmark(&row).name))
    .text("variant", "The implementation.", |row| row.text(benchmark(&row).variant))
    .own_text("params", "The parameters, as a JSON object.", |row| {
        Some(benchmark(&row).params.as_str().into())
    })
    .text("dtype", "The element type, as the report spells it.", |row| {
        benchmark(&row).dtype.as_deref()
    })
    .text("roof_pipe", "The pipe that `compute_roof` names.", |row| {
        Some(benchmark(&row).roof.as_ref()?.0.name())
    })
    .text("roof_dtype", "The element type that `compute_roof` names.", |row| {
        Some(&benchmark(&row).roof.as_ref()?.1)
    })
    .value("dur", "The time of one call, in ns.", |row| benchmark(&row).dur)
    .value("flops", "The FLOPs of one call.", |row| benchmark(&row).flops)
    .value("bytes", "The bytes that one call moves.", |row| benchmark(&row).bytes)
    .value("tflops_per_s", "The FLOP rate.", |row| benchmark(&row).tflops_per_s)
    .value("gb_per_s", "The byte rate.", |row| benchmark(&row).gb_per_s)
    .own_text("pairing_key", "The same for rows that pair.", |row| {
        Some(pairing_key(&benchmark(&row).params).into())
    });
    let cells = [
        ("time_cell", "time_error"),
        ("tflops_cell", "tflops_error"),
        ("bandwidth_cell", "bandwidth_error"),
    ];
    for (place, (value, error)) in cells.into_iter().enumerate() {
        table = table
            .value(value, "As printed; NULL if zero.", move |row| {
                Some(benchmark(&row).printed[place]?.value)
            })
            .value(error, "Half a unit of the last printed place, over the value.", move |row| {
                Some(benchmark(&row).printed[place]?.error)
            });
    }
    table.done()
}
