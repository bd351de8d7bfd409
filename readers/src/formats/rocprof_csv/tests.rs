use crate::problem::Result;
use crate::testing::{decode, gzip, named, problems};
use crate::{Code, DecodeOptions, Dispatches, Input, Trace, identify};

const CALLS: &str = "Domain,Function,Thread_Id,Start_Timestamp,End_Timestamp\n";

/// The first of `files` is the input.
fn decode_run(files: &[(&str, &str)]) -> Result<Trace> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text)?;
    }
    let input = Input::file(folder.path().join(files[0].0));
    identify(&input)?.decode(&input, &DecodeOptions::default())
}

#[test]
fn quotes_in_a_text_are_kept_whether_or_not_they_are_escaped() {
    for (written, text) in [
        (r#"say "a", then "b""#, r#"say "a", then "b""#),
        (r#"a","b"#, r#"a","b"#),
        (r#"5" disk"#, r#"5" disk"#),
        (r#"""escaped"", twice"#, r#""escaped", twice"#),
        (r#"""some"" and "one"#, r#"""some"" and "one"#),
    ] {
        let trace =
            decode(format!("{CALLS}MARKER_CORE_API,\"{written}\",1,5,9\n").as_bytes()).unwrap();
        assert_eq!((named(&trace, text).dur(), problems(&trace).len()), (Some(4), 2), "{written}");
    }
}

#[test]
fn a_rounded_time_and_the_last_line_of_a_cut_stream_are_not_believed() {
    let rows = format!("{CALLS}HIP_API,a,1,1,2\nHIP_API,b,1,1.07142E+15,2\nHIP_API,c,1,3,45");
    let packed = gzip(rows.as_bytes());
    let trace = decode(&packed[..packed.len() - 8]).unwrap();
    assert_eq!(trace.events().map(|event| event.name().unwrap()).collect::<Vec<_>>(), ["a"]);
    assert!(problems(&trace).ends_with(&[(Code::Truncated, 1), (Code::BadTime, 1)]));
}

#[test]
fn a_row_of_totals_is_no_event_and_a_renamed_column_is_named_as_the_cause() {
    let trace =
        decode(format!("{CALLS}MARKER_CORE_API,,1,1,2\nTotal,,1,1,2\n").as_bytes()).unwrap();
    assert_eq!((trace.kinds.len(), problems(&trace).pop()), (1, Some((Code::BadRow, 1))));
    let refusal = decode_run(&[("k.csv", "Kind,Correlation Id,Start Timestamp\n")]).unwrap_err();
    assert!(refusal.to_string().contains("a column missing or renamed"), "{refusal}");
}

#[test]
fn the_files_of_rocpd_convert_keep_their_processes_apart() {
    let trace = decode_run(&[
        ("out_regions_trace.csv", "Guid,Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
            a,HIP_API,launch a,10,10,1,1,2\nb,HIP_API,launch b,20,20,1,1,2\n"),
        ("out_kernel_trace.csv", "Guid,Kind,Agent_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n\
            a,K,Agent 5,1,of a,1,3,4\nb,K,Agent 5,1,of b,1,5,6\nb,K,GPU 3,2,typed,0,7,8\n"),
        ("out_agent_info.csv", "Guid,Node_Id,Logical_Node_Id,Agent_Type,Product_Name\n\
            a,9,5,GPU,first\nb,9,5,GPU,second\nb,8,4,GPU,other\n"),
        ("out_counter_collection_trace.csv", "Guid,Correlation_Id,Dispatch_Id,Agent_Id,Counter_Name,Counter_Value\n\
            b,1,1,Agent 5,W,2\nb,1,1,Agent 5,X,1\nb,1,1,Agent 5,W,3\n"),
    ])
    .unwrap();
    let placed = |name| {
        (named(&trace, name).device(), named(&trace, name).launch().and_then(|call| call.name()))
    };
    assert_eq!(
        ["of a", "of b", "typed"].map(placed),
        [(Some(0), Some("launch a")), (Some(1), Some("launch b")), (Some(3), None)]
    );
    let Dispatches { all, values, .. } = &**trace.get::<Dispatches>().unwrap();
    assert_eq!((all.len(), all[0].event, values[0].value), (1, named(&trace, "of b").id, 5.0));
    assert_eq!((trace.info.device.as_deref(), problems(&trace)), (Some("first"), vec![]));
}

#[test]
fn a_runs_other_files_are_never_passed_over_in_silence() {
    let calls = format!("{CALLS}HIP_API,a,1,1,2\n");
    let beside = |text| decode_run(&[("hip_api_trace.csv", &calls), ("kernel_trace.csv", text)]);
    assert!(problems(&beside("").unwrap()).contains(&(Code::Truncated, 1)));
    assert!(
        beside("name,ms\n").unwrap_err().to_string().contains("kernel_trace.csv has no header")
    );
    let agents = decode_run(&[("agent_info.csv", "Node_Id,Agent_Type\n0,CPU\n")]).unwrap_err();
    assert!(
        agents.code() == Code::NotATrace && agents.to_string().contains("only rocprofv3's agents")
    );
}
