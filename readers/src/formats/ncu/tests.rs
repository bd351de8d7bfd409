use proptest::prelude::*;

use super::metrics::Metrics;
use super::{CLASSES, Work, ceilings::Ceilings};
use crate::model::Peak;
use crate::protobuf::Proto;
use crate::testing::{assert_survives, config, corrupted, decode, fixture, problems};
use crate::{Code, Dispatches, Trace};

fn work(metrics: &[(&str, f64)]) -> Work {
    Work::of(&Metrics::new(metrics.iter().copied()))
}

fn classes(work: &Work) -> Vec<(&'static str, i64)> {
    (0..CLASSES.len())
        .filter_map(|class| Some((CLASSES[class].1, work.operations(class)?)))
        .collect()
}

#[test]
fn tensor_metrics_that_overlap_count_once() {
    let work = work(&[
        ("sm__ops_path_tensor_src_fp16.sum", 30.0),
        ("sm__ops_path_tensor_op_hmma_src_fp16_dst_fp16_sparsity_off.sum", 10.0),
        ("sm__ops_path_tensor_op_hmma_src_fp16_dst_fp32_sparsity_off.sum", 20.0),
        ("sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp32.sum", 5.0),
        ("sm__ops_path_tensor_src_int4.sum", 99.0),
        ("sm__ops_path_tensor_src_int8.sum", 7.0),
    ]);
    assert_eq!(
        (classes(&work), work.flops()),
        (vec![("fp16", 30), ("fp8", 5), ("int8", 7)], Some(35))
    );
}

#[test]
fn flops_are_unknown_where_a_sum_would_mislead() {
    let fmas = ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", 4.0);
    let pairs = ("smsp__sass_thread_inst_executed_op_ffma2_pred_on.sum", 1.0);
    let adds = ("smsp__sass_thread_inst_executed_op_dadd_pred_on.sum", 4.0);
    let tensor_pct = |pct| ("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active", pct);
    assert_eq!(work(&[fmas, pairs, adds, tensor_pct(0.5)]).flops(), Some(12));
    assert_eq!(work(&[fmas, tensor_pct(30.0)]).flops(), None);
    assert_eq!(work(&[adds]).flops(), None);
    assert_eq!(work(&[("sm__ops_path_tensor_src_bf16.sum", 0.0)]).flops(), None);
}

#[test]
fn a_tensor_peak_is_the_dense_one_at_the_clock_of_the_longest_launch() {
    let peaks = |major| {
        let mut ceilings = Ceilings::default();
        for (dur, clock) in [(10.0, 1e9), (90.0, 2e9), (90.0, 3e9)] {
            ceilings.add(&Metrics::new(
                [
                    ("gpu__time_duration.sum", dur),
                    ("sm__cycles_elapsed.avg.per_second", clock),
                    ("device__attribute_compute_capability_major", major),
                    ("sm__ops_path_tensor_src_fp16.sum.peak_sustained", 4000.0),
                ]
                .into_iter(),
            ));
        }
        ceilings.into_peaks()
    };
    assert!(matches!(peaks(7.0)[..], [Peak::Compute { tflops_per_s: 8.0, .. }]));
    assert_eq!(peaks(8.0), []);
}

/// Each launch's id and metrics.
fn outline(trace: &Trace) -> Vec<String> {
    let dispatches = trace.get::<Dispatches>().unwrap();
    let shown = |it: &crate::CounterValue| {
        format!(" {}={}", dispatches.counter_names[it.counter as usize], it.value)
    };
    let lines = dispatches.of_each().map(|(dispatch, values)| {
        format!("{}{}", dispatch.dispatch_id.unwrap(), values.iter().map(shown).collect::<String>())
    });
    lines.collect()
}

fn framed(message: impl AsRef<[u8]>) -> Vec<u8> {
    [&(message.as_ref().len() as u32).to_le_bytes(), message.as_ref()].concat()
}

/// A block with a table of `names`, and a result that has the metric at `index`.
fn block(names: &[&str], index: u64) -> Vec<u8> {
    let metric = Proto::default().integer(1, index).bytes(2, Proto::default().integer(5, 1));
    let payload = framed(Proto::default().bytes(13, metric));
    let header = Proto::default().integer(2, 1).integer(5, payload.len() as u64);
    [framed(header.bytes(4, Proto::default().repeated(1, names))), payload].concat()
}

fn report(blocks: &[Vec<u8>]) -> Vec<u8> {
    [b"NVR\0".to_vec(), framed(Proto::default().integer(1, 7)), blocks.concat()].concat()
}

#[test]
fn a_later_table_of_names_replaces_or_continues_the_earlier() {
    let blocks = [block(&["a", "b"], 1), block(&[], 0), block(&["c"], 2), block(&["d", "e"], 0)];
    assert_eq!(outline(&decode(&report(&blocks)).unwrap()), ["0 b=1", "1 a=1", "2 c=1", "3 d=1"]);
}

#[test]
fn a_false_length_costs_its_block_and_a_bad_header_the_rest() {
    let mut overlong = block(&[], 0);
    let at = overlong.len() - 12;
    overlong[at..at + 4].copy_from_slice(&[0xff; 4]);
    let blocks = [block(&["a"], 0), overlong, block(&[], 0), framed(b"\xff"), block(&[], 0)];
    let trace = decode(&report(&blocks)).unwrap();
    assert_eq!(outline(&trace), ["0 a=1", "2 a=1"]);
    assert_eq!(problems(&trace), [(Code::MissingMetrics, 2), (Code::BadRecord, 2)]);
}

const DETAILS: &str = "\"ID\",\"Process ID\",\"Kernel Name\",\"Section Name\",\"Metric Name\",\"Metric Unit\",\"Metric Value\",\"Rule Description\"\n";

#[test]
fn a_later_value_decides_the_decimal_mark_for_earlier_ones() {
    let rows = |last: &str| {
        format!(
            "{DETAILS}\"0\",\"1\",\"k\",\"S\",\"a\",\"\",\"1.500\"\n\"0\",\"1\",\"k\",\"S\",\"b\",\"\",\"{last}\"\n"
        )
    };
    assert_eq!(outline(&decode(rows("2,5").as_bytes()).unwrap()), ["0 S: a=1500 S: b=2.5"]);
    assert_eq!(outline(&decode(rows("2.5").as_bytes()).unwrap()), ["0 S: a=1.5 S: b=2.5"]);
}

#[test]
fn advice_and_the_programs_lines_are_no_damage_but_a_second_locale_is() {
    let text = format!(
        "{DETAILS}\"0\",\"1\",\"k\",\"S\",\"a\",\"\",\"0.5\"\n7,done\n\"0\",\"1\",\"k\",\"S\",\"\",\"\",\"\",\"One line\nand more\"\n\
         1,1,\"k\",\"S\",\"a\",\"\",2\n\"1\",\"1\",\"k\",\"S\",\"b\",\"\",\"0,5\"\n"
    );
    let trace = decode(text.as_bytes()).unwrap();
    assert_eq!(outline(&trace), ["0 S: a=0.5", "1 S: a=2"]);
    assert_eq!(problems(&trace), [(Code::MissingMetrics, 2), (Code::BadCounter, 1)]);
}

#[test]
fn a_raw_page_needs_its_units_whatever_the_separator() {
    let page = |units| {
        format!("id;process id;kernel name;gpu__time_duration.sum\r\n{units}0.0;1.0;k;1,5\r\n")
    };
    assert_eq!(
        outline(&decode(page(";;;us\r\n").as_bytes()).unwrap()),
        ["0 gpu__time_duration.sum=1500"]
    );
    assert_eq!(decode(page("").as_bytes()).unwrap_err().code(), Code::BadCsv);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn damage_is_survived(
        bytes in prop_oneof![corrupted(fixture("ncu/run.ncu-rep")), corrupted(fixture("ncu/raw.csv"))],
    ) {
        assert_survives(&bytes);
    }
}
