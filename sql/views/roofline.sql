-- Peaks, and how near to them counters, modelled ops and benchmarks come. Units are decimal: 1 GB/s is a byte per ns.

-- One row per row of a TileOPs benchmark report.
--
-- trace_id      The report.
-- id            Unique over all traces; it rises in file order.
-- name          The op.
-- variant       The implementation, such as `tileops` or `baseline`.
-- params        The columns before the results, as a JSON object.
-- dtype         The canonical name of its `dtype` parameter.
-- roof          The compute peak that the report names, such as `matrix:bf16`.
-- dur           The time for which the device was busy, else the latency, in ns; NULL if it is printed as zero.
-- flops, bytes  Of one call: as printed, else the printed rate times `dur`.
-- tflops_per_s  `flops` over `dur` if both are printed, else the printed rate.
-- gb_per_s      Likewise for `bytes`; NULL if it is printed as zero.
-- Needs: benchmarks
CREATE VIEW benchmarks AS
SELECT trace_id, id, name, variant, params, dtype_name(dtype) AS dtype,
  roof_pipe || ':' || coalesce(dtype_name(roof_dtype), roof_dtype) AS roof,
  dur, flops, bytes, tflops_per_s, gb_per_s
FROM _benchmarks;

-- The peaks of the built-in devices, from data sheets and without sparsity. A row is a bandwidth or a compute peak.
--
-- device        The name that `--device` takes.
-- level         For a bandwidth: `hbm`, the device's memory.
-- gb_per_s      The bandwidth.
-- pipe          For a compute peak: `vector` or `matrix` (tensor cores).
-- dtype         Its element type.
-- tflops_per_s  The peak; TOP/s for integers.
CREATE VIEW devices AS
SELECT device, level, gb_per_s, pipe, dtype, tflops_per_s FROM _devices;

-- The peaks that each trace is held to: those of `--device`, else of its own `roofline.csv`, else of the built-in
-- device that it names. A row is a bandwidth or a compute peak.
--
-- trace_id      The trace; NULL for the peaks of `--device` while none is attached.
-- source        `measured`, `profile` or `builtin`.
-- level         For a bandwidth: `hbm`, `mall`, `l2`, `l1` or `lds`.
-- gb_per_s      The bandwidth.
-- pipe          For a compute peak: `vector` or `matrix`.
-- dtype         Its element type.
-- tflops_per_s  The peak times `--compute-frac`; TOP/s for integers.
CREATE VIEW ceilings AS
SELECT trace_id, source, level, gb_per_s, pipe, dtype, tflops_per_s FROM _trace_ceilings
UNION ALL
SELECT CAST(NULL AS BIGINT), source, level, gb_per_s, pipe, dtype, tflops_per_s FROM _ceilings_without_trace;

-- The dispatches of each kernel, added up for each level.
CREATE VIEW _counter_points AS
WITH levels (level) AS (
  VALUES ('lds'), ('l1'), ('l2'), ('hbm')
), members AS (
  SELECT *, count(dur) OVER (PARTITION BY trace_id, name) AS timed_count FROM _dispatch_work
), kernels AS (
  SELECT trace_id, min(id) AS id, name, count(*) AS count, sum(dur) AS dur,
    -- A total that lacks a member is unknown.
    CASE WHEN count(flops) = count(*) THEN sum(flops) END AS flops,
    CASE WHEN count(vector_int32) = count(*) THEN sum(vector_int32) END AS vector_int32,
    CASE WHEN count(vector_int64) = count(*) THEN sum(vector_int64) END AS vector_int64,
    CASE WHEN count(matrix_int8) = count(*) THEN sum(matrix_int8) END AS matrix_int8,
    CASE WHEN count(lds_bytes) = count(*) THEN sum(lds_bytes) END AS lds_bytes,
    CASE WHEN count(l1_bytes) = count(*) THEN sum(l1_bytes) END AS l1_bytes,
    CASE WHEN count(l2_bytes) = count(*) THEN sum(l2_bytes) END AS l2_bytes,
    CASE WHEN count(hbm_bytes) = count(*) THEN sum(hbm_bytes) END AS hbm_bytes,
    -- The class with most operations. In a tie, the first here.
    CASE nullif(greatest(
        sum(matrix_bf16), sum(matrix_fp16), sum(matrix_fp32), sum(matrix_fp4), sum(matrix_fp64), sum(matrix_fp8),
        sum(matrix_int8), sum(vector_fp16), sum(vector_fp32), sum(vector_fp64)), 0)
      WHEN sum(matrix_bf16) THEN 'matrix:bf16'
      WHEN sum(matrix_fp16) THEN 'matrix:fp16'
      WHEN sum(matrix_fp32) THEN 'matrix:fp32'
      WHEN sum(matrix_fp4) THEN 'matrix:fp4'
      WHEN sum(matrix_fp64) THEN 'matrix:fp64'
      WHEN sum(matrix_fp8) THEN 'matrix:fp8'
      WHEN sum(matrix_int8) THEN 'matrix:int8'
      WHEN sum(vector_fp16) THEN 'vector:fp16'
      WHEN sum(vector_fp32) THEN 'vector:fp32'
      WHEN sum(vector_fp64) THEN 'vector:fp64'
    END AS class
  FROM members
  WHERE dur IS NOT NULL OR timed_count = 0
  GROUP BY trace_id, name
), classified AS (
  SELECT k.*,
    CASE WHEN r.dtype IS NULL THEN split_part(class, ':', 1) ELSE r.pipe END AS pipe,
    coalesce(r.dtype, split_part(class, ':', 2)) AS dtype
  FROM _roof r CROSS JOIN kernels k
)
SELECT trace_id, id, name, level, pipe, dtype, count, dur,
  -- An integer roof is met by the operations of its own class alone.
  CASE
    WHEN dtype = 'int8' AND pipe IS DISTINCT FROM 'vector' THEN matrix_int8
    WHEN dtype = 'int32' THEN vector_int32
    WHEN dtype = 'int64' THEN vector_int64
    WHEN dtype IS NULL OR dtype NOT LIKE '%int%' THEN flops
  END AS flops,
  CASE level WHEN 'lds' THEN lds_bytes WHEN 'l1' THEN l1_bytes WHEN 'l2' THEN l2_bytes ELSE hbm_bytes END AS bytes
FROM levels CROSS JOIN classified;

-- The points of all three sources, with their rates. `pipe` is NULL where the device's peaks decide it.
CREATE VIEW _roofline_points AS
WITH modelled AS (
  SELECT trace_id, min(id) AS id, op, dtype, count(*) AS count, sum(gpu_dur) AS dur,
    sum(flops) AS total_flops, sum(bytes) AS total_bytes
  FROM op_costs
  WHERE gpu_dur IS NOT NULL
  GROUP BY trace_id, op, dtype, flops, bytes
), points AS (
  SELECT trace_id, id, 'counters' AS source, name, NULL AS variant, NULL AS params, level, pipe, dtype, count, dur,
    flops, bytes, flops / nullif(dur, 0) / 1e3 AS tflops_per_s, bytes / nullif(dur, 0) AS gb_per_s
  FROM _counter_points
  UNION ALL
  SELECT trace_id, id, 'model' AS source, op, NULL AS variant, NULL AS params, 'hbm' AS level, NULL AS pipe, dtype,
    count, dur, total_flops, total_bytes, total_flops / nullif(dur, 0) / 1e3, total_bytes / nullif(dur, 0)
  FROM modelled
  UNION ALL
  SELECT trace_id, id, 'benchmark' AS source, name, variant, params, 'hbm' AS level, split_part(roof, ':', 1),
    coalesce(split_part(roof, ':', 2), dtype), 1, dur, flops, bytes, tflops_per_s, gb_per_s
  FROM benchmarks
)
SELECT trace_id, id, CAST(source AS VARCHAR) AS source, name, variant, params, CAST(level AS VARCHAR) AS level,
  CASE WHEN r.dtype IS NULL THEN p.pipe ELSE r.pipe END AS pipe, coalesce(r.dtype, p.dtype) AS dtype,
  count, dur, flops, bytes, tflops_per_s, gb_per_s
FROM _roof r CROSS JOIN points p;

-- One row per point of the roofline: a kernel of a workload at one memory level, the calls of a modelled op that
-- cost the same, or a row of a benchmark report. What lacks an input is NULL, and nothing is capped at its peak.
--
-- trace_id                 The trace.
-- label                    Its label.
-- id                       The lowest id among the point's members.
-- source                   `counters`, `model` or `benchmark`.
-- name                     The kernel or op.
-- variant, params          As in `benchmarks`; NULL for the other sources.
-- level                    The memory whose bytes count: `hbm`, and for counters also `l2`, `l1` and `lds`.
-- pipe, dtype              The compute peak that it is held to: that of `--roof`, else of its own main work.
-- count                    The number of members. Dispatches without a time are left out, unless none has one.
-- dur                      Their time on the device, in ns.
-- flops                    Their floating-point operations; for counters under an integer roof, those of that class.
-- bytes                    The bytes that they move at this level.
-- intensity                FLOPs per byte.
-- tflops_per_s, gb_per_s   The rates that it reached.
-- peak_tflops_per_s        The compute peak, from `ceilings`.
-- peak_gb_per_s            The bandwidth of the level, from `ceilings`.
-- ridge                    The intensity at which the two peaks meet.
-- attainable_tflops_per_s  The height of the roofline at its intensity.
-- sol_us                   The speed-of-light time: the least that the peaks allow.
-- sol_pct                  That time as a share of `dur`; 100 is on the roofline.
-- bound                    `memory` or `compute`: the peak of which it uses the larger share.
-- Needs: costs
CREATE VIEW roofline AS
WITH compute_peaks AS (
  SELECT trace_id, dtype,
    max(tflops_per_s) FILTER (WHERE pipe = 'matrix') AS matrix_peak,
    max(tflops_per_s) FILTER (WHERE pipe = 'vector') AS vector_peak
  FROM _trace_ceilings
  GROUP BY trace_id, dtype
), held AS (
  SELECT p.trace_id, t.label, p.id, p.source, p.name, p.variant, p.params, p.level,
    CASE
      WHEN p.pipe IS NOT NULL OR p.dtype IS NULL THEN p.pipe
      WHEN matrix_peak IS NOT NULL THEN 'matrix'
      ELSE 'vector'
    END AS pipe,
    p.dtype, p.count, p.dur, p.flops, p.bytes,
    coalesce(arithmetic_intensity(p.flops, p.bytes), arithmetic_intensity(p.tflops_per_s * 1e3, p.gb_per_s))
      AS intensity,
    p.tflops_per_s, p.gb_per_s,
    CASE p.pipe WHEN 'matrix' THEN matrix_peak WHEN 'vector' THEN vector_peak
      ELSE coalesce(matrix_peak, vector_peak) END AS peak_tflops_per_s,
    b.gb_per_s AS peak_gb_per_s
  FROM _roofline_points p
  JOIN traces t ON t.trace_id = p.trace_id
  LEFT JOIN compute_peaks c ON c.trace_id = p.trace_id AND c.dtype = p.dtype
  LEFT JOIN _trace_ceilings b ON b.trace_id = p.trace_id AND b.level = p.level
), shares AS (
  -- No work takes no time, whatever the peak.
  SELECT *,
    CASE WHEN tflops_per_s = 0 THEN 0 ELSE tflops_per_s / nullif(peak_tflops_per_s, 0) END AS compute_share,
    CASE WHEN gb_per_s = 0 THEN 0 ELSE gb_per_s / nullif(peak_gb_per_s, 0) END AS memory_share,
    CASE WHEN flops = 0 THEN 0 ELSE flops / nullif(peak_tflops_per_s, 0) / 1e6 END AS compute_us,
    CASE WHEN bytes = 0 THEN 0 ELSE bytes / nullif(peak_gb_per_s, 0) / 1e3 END AS memory_us
  FROM held
)
SELECT trace_id, label, id, source, name, variant, params, level, pipe, dtype, count, dur, flops, bytes, intensity,
  tflops_per_s, gb_per_s, peak_tflops_per_s, peak_gb_per_s,
  1e3 * peak_tflops_per_s / nullif(peak_gb_per_s, 0) AS ridge,
  attainable_flops(intensity, peak_tflops_per_s, peak_gb_per_s / 1e3) AS attainable_tflops_per_s,
  -- Not greatest(), which would pass over a NULL.
  CASE WHEN memory_us > compute_us THEN memory_us WHEN memory_us <= compute_us THEN compute_us END AS sol_us,
  100 * CASE WHEN memory_share > compute_share THEN memory_share WHEN memory_share <= compute_share THEN compute_share END
    AS sol_pct,
  CAST(CASE
    WHEN memory_share > compute_share THEN 'memory'
    WHEN memory_share <= compute_share AND compute_share > 0 THEN 'compute'
  END AS VARCHAR) AS bound
FROM shares;
