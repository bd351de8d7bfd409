use super::*;
use crate::identify;

const SYSINFO: (&str, &str) = ("sysinfo.csv", "gpu_soc,name,numCU\ngfx90a,mi200,104\n");

/// The first of `files` is the input.
fn decode(files: &[(&str, &str)]) -> Result<Trace> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text)?;
    }
    let input = Input::file(folder.path().join(files[0].0));
    identify(&input)?.decode(&input, &DecodeOptions::default())
}

fn workload(trace: &Trace) -> &Dispatches {
    trace.get::<Dispatches>().unwrap()
}

/// Each dispatch's name, duration and counters.
fn outline(trace: &Trace) -> Vec<String> {
    let Dispatches { all, counter_names, values, .. } = workload(trace);
    let line = |(place, dispatch): (usize, &Dispatch)| {
        let event = trace.event(dispatch.event);
        let counters: String = (values.iter().filter(|value| value.dispatch as usize == place))
            .map(|value| format!(" {}={}", counter_names[value.counter as usize], value.value))
            .collect();
        format!("{} {:?}{counters}", event.name().unwrap(), event.dur())
    };
    all.iter().enumerate().map(line).collect()
}

fn codes(trace: &Trace) -> Vec<(&str, u64)> {
    trace.problems.iter().map(|problem| (problem.code.name(), problem.count)).collect()
}

#[test]
fn the_wide_form_keeps_file_order_and_skips_what_was_not_collected() {
    let counters = "Index,kernelname,gpu-id,obj,sq_waves,TCC_HIT_SUM,BeginNs,End_Timestamp\n\
                    0,\"f(int, int) [clone .kd]\",1,0x7f,8.0,,900,950\n\
                    1,g.kd,0,0x7f,many,3,500,400\n\
                    2,h (.kd),1,0x7f,1,2,100,130\n";
    let trace = decode(&[("pmc_perf.csv", counters), SYSINFO]).unwrap();
    let expected = [
        "f(int, int) Some(50) SQ_WAVES=8",
        "g None TCC_HIT_sum=3",
        "h Some(30) SQ_WAVES=1 TCC_HIT_sum=2",
    ];
    assert_eq!(outline(&trace), expected);
    assert!(workload(&trace).all[0].event < workload(&trace).all[2].event);
    assert_eq!(codes(&trace), [("bad_counter", 1), ("bad_timestamps", 1), ("no_roofline_csv", 1)]);
    assert!(trace.problems[2].message.contains("mi210"));
}

#[test]
fn the_files_of_several_runs_are_one_table() {
    let run = |rows: &str| {
        format!(
            "Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n{rows}"
        )
    };
    let first = run("1,f,100,110,SQ_A,1\n2,f,200,207,SQ_A,2\n1,f,100,110,SQ_B,3\n");
    let second = run("1,f,50,90,SQ_C,4\n2,g,60,65,SQ_C,5\n");
    let trace = decode(&[("results_1.csv", &second), ("results_0.csv", &first), SYSINFO]).unwrap();
    let expected = ["f Some(10) SQ_A=1 SQ_B=3 SQ_C=4", "f Some(7) SQ_A=2", "g Some(5) SQ_C=5"];
    assert_eq!(outline(&trace), expected);
    assert_eq!(workload(&trace).all[0].ts, Some(50));
}

#[test]
fn gfx950_without_reads_by_size_is_reported() {
    let counters = "Kernel_Name,TCC_EA0_RDREQ_sum,TCC_EA0_RDREQ_128B_sum,BeginNs,EndNs\n\
                    f,9,,1,2\ng,9,9,3,4\n";
    let peaks = ("roofline.csv", "device,HBMBw,L2Bw\n3,6000,0\n");
    let sysinfo = ("sysinfo.csv", "gpu_arch,gpu_model\ngfx950,MI355\n");
    let trace = decode(&[("pmc_perf.csv", counters), sysinfo, peaks]).unwrap();
    assert_eq!(codes(&trace), [("estimated_hbm_reads", 1)]);
    let gpu = &trace.info.measured_gpus[0];
    assert_eq!((gpu.number, gpu.peaks.len()), (Some(3), 1));
}

#[test]
fn a_workload_needs_its_sysinfo() {
    let error = decode(&[("pmc_perf.csv", "Kernel_Name,SQ_WAVES\nf,1\n")]).unwrap_err();
    assert_eq!(error.code(), Code::NoSysinfo);
}
