-- The peaks of the built-in devices, from data sheets and without sparsity. Each row is either a bandwidth or a
-- compute peak.
--
-- device        The name of the device, as `--device` takes it.
-- level         The memory that a bandwidth belongs to: `hbm`, the device's main memory. NULL for a compute peak.
-- gb_per_s      The bandwidth, in GB/s of 10^9 bytes; NULL for a compute peak.
-- pipe          The units that a compute peak belongs to: `vector`, or `matrix` for tensor cores. NULL for a
--               bandwidth.
-- dtype         The element type of a compute peak; NULL for a bandwidth.
-- tflops_per_s  The compute peak, in TFLOP/s, or TOP/s for integers; NULL for a bandwidth.
CREATE VIEW devices AS
SELECT device, level, gb_per_s, pipe, dtype, tflops_per_s FROM _devices;

-- The peaks that `roofline` holds each trace to. They come from `--device`, else from the workload's own
-- `roofline.csv` or the metrics of Nsight Compute, else from the built-in device that the trace names. Each row is
-- either a bandwidth or a compute peak.
--
-- trace_id      The trace (`traces.trace_id`); NULL for the peaks of `--device` while no trace is attached.
-- source        Where the peak comes from: `measured` (a `roofline.csv`, or Nsight Compute), `profile` (a YAML file)
--               or `builtin`.
-- level         The memory that a bandwidth belongs to: `hbm`, `mall`, `l2`, `l1` or `lds`. NULL for a compute
--               peak.
-- gb_per_s      The bandwidth, in GB/s of 10^9 bytes; NULL for a compute peak.
-- pipe          The units that a compute peak belongs to: `vector` or `matrix`. NULL for a bandwidth.
-- dtype         The element type of a compute peak; NULL for a bandwidth.
-- tflops_per_s  The compute peak times `--compute-frac`, in TFLOP/s, or TOP/s for integers; NULL for a bandwidth.
CREATE VIEW ceilings AS
SELECT trace_id, source, level, gb_per_s, pipe, dtype, tflops_per_s FROM _trace_ceilings
UNION ALL
SELECT CAST(NULL AS BIGINT), source, level, gb_per_s, pipe, dtype, tflops_per_s FROM _ceilings_without_trace;

-- The compute peaks of each trace, with both pipes of an element type in one row.
CREATE VIEW _compute_peaks AS
SELECT trace_id, dtype,
  max(tflops_per_s) FILTER (WHERE pipe = 'matrix') AS matrix_peak,
  max(tflops_per_s) FILTER (WHERE pipe = 'vector') AS vector_peak
FROM _trace_ceilings
GROUP BY trace_id, dtype;
